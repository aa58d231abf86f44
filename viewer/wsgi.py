import os

from django.core.wsgi import get_wsgi_application
from django.db import connections

lazy from viewer.upgrades import upgrade_library  # imports models, which need the application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "viewer.settings")

application = get_wsgi_application()
upgrade_library()
connections.close_all()  # a server that forks must not share them between workers
