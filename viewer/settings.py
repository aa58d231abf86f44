"""Django settings, configured by the environment variables that docs/configuration.md lists."""

from pathlib import Path

from django.http.request import split_domain_port
from django.utils.csp import CSP

from viewer import __version__, environment

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries the templates and static files inside this package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "static").is_dir() else PACKAGE_DIR.parent

DATA_DIR = environment.create_data_directory()
MAX_UPLOAD_BYTES = environment.get_positive_integer("TURNVIEW_MAX_UPLOAD_MB", 512) * 2**20

DEBUG = False
SECRET_KEY = environment.load_secret_key(DATA_DIR)

PUBLIC_URL = environment.get_public_url()
ALWAYS_LOGIN = PUBLIC_URL is not None  # otherwise a login is needed once an account exists
TRUSTED_PROXIES = environment.get_networks("TURNVIEW_TRUSTED_PROXIES")
ALLOWED_HOSTS = [".localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(split_domain_port(PUBLIC_URL.netloc)[0])
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL.geturl()]
if PUBLIC_URL and PUBLIC_URL.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_URL.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.SELF],
}
X_FRAME_OPTIONS = "SAMEORIGIN"
SILENCED_SYSTEM_CHECKS = [
    "security.W005",  # HSTS for subdomains and...
    "security.W021",  # ...preloading are for the domain's owner to decide
    "security.W019",  # our own pages frame our own PDFs
]

LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "library"
SESSION_COOKIE_NAME = "turnview_session"  # cookies ignore ports, and localhost has other Django sites
CSRF_FAILURE_VIEW = "viewer.http.errors.handle_csrf_failure"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{check}Validator"}
    for check in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

INSTALLED_APPS = [
    "viewer",
    "transcripts",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "viewer.middleware.health.serve_health_check",
    "django.middleware.security.SecurityMiddleware",
    "viewer.rendering.stylesheets.serve_stylesheets",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "viewer.middleware.logs.log_requests",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "viewer.middleware.security.guard_local_mode",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "viewer.accounts.middleware.TeamMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "viewer.middleware.time_zone.activate_time_zone",
    "viewer.middleware.snapshots.read_from_snapshot",
]
ROOT_URLCONF = "viewer.urls"
WSGI_APPLICATION = "viewer.wsgi.application"

DATABASES = {"default": environment.get_database_config(DATA_DIR)}
STORAGES = {
    "default": environment.get_storage_config(DATA_DIR),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "viewer.templatetags.display", "viewer.templatetags.navigation"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "viewer.access.get_template_context",
            ],
        },
    }
]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True  # no collectstatic step

USE_I18N = False
TIME_ZONE = "UTC"

DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_UPLOAD_BYTES
DATA_UPLOAD_MAX_NUMBER_FILES = 20_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 25_000
FILE_UPLOAD_HANDLERS = ["viewer.http.uploads.PathPreservingUploadHandler"]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "viewer.accounts.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": [],  # TeamMiddleware enforces login for both the API and the pages
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "viewer.api.pagination.KeysetPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "viewer.api.errors.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
    "UNICODE_JSON": False,  # ASCII escapes, so that a lone surrogate can be encoded
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Turnview API",
    "VERSION": __version__,
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "KindEnum": "transcripts.content.types.BLOCK_KINDS",
        "ContrastKindEnum": "transcripts.queries.contrast.CONTRAST_KINDS",
    },
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "viewer.api.schema.add_common_definitions",
    ],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "viewer.middleware.logs.TokenMaskingFormatter", "fmt": "%(asctime)s %(levelname)s %(message)s"}
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "viewer": {"level": "INFO"},
        "django": {"level": "WARNING"},
        "django.request": {"level": "ERROR"},  # `log_requests` already logs 4xx responses
        "waitress.queue": {"level": "ERROR"},  # warns whenever a request waits for a thread
    },
}
