"""The process's state before Django is set up. `cli` imports this module first."""

import os

# Setup overwrites DJANGO_SETTINGS_MODULE and TZ, which a recorded command must inherit unchanged.
INITIAL_ENVIRONMENT = dict(os.environ)
