"""Django's settings, from TRIGGERHUB_* variables. docs/reference/settings.md describes them."""

import os
import re
import secrets
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from triggerhub.values import names
from triggerhub.values.group_roles import parse_group_roles
from triggerhub.values.roles import ROLES

env = environ.Env()
env.prefix = "TRIGGERHUB_"


def number(name: str, default: int, least: int) -> int:
    text = env.str(name, default=str(default))
    if not text.isdecimal() or (int(text) < least and int(text) != default):
        raise ImproperlyConfigured(f"TRIGGERHUB_{name} must be a whole number of at least {least:,}, not '{text}'.")
    return int(text)


PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent  # A wheel has them inside the package.

HUB_HOME = Path(env.str("HOME", default=".triggerhub")).expanduser().resolve()
HUB_KEY_FILE = HUB_HOME / "secret_key"
HUB_URL = env.str("URL", default="").rstrip("/")
HUB_OWN_URL = ""  # Where this process listens, once it does.
HUB_BROKER_URL = env.str("BROKER_URL", default="") or "memory://localhost/"
HUB_HAS_BROKER = not HUB_BROKER_URL.startswith("memory:")
HUB_BROKER_MASTER = env.str("BROKER_MASTER", default="")
HUB_SENTINEL_PASSWORD = env.str("SENTINEL_PASSWORD", default="")
if HUB_BROKER_URL.startswith("sentinel://") and not HUB_BROKER_MASTER:
    raise ImproperlyConfigured("A sentinel:// broker needs TRIGGERHUB_BROKER_MASTER, the name that the sentinels use.")
HUB_CELERY_APP = "triggerhub.celery.app"
HUB_WEB_SHORTCUTS = ["triggerhub.api.fast_path.skip_thread", "webhooks.fast_path.skip_thread"]
HUB_WEB_THREADS = number("WEB_THREADS", 32, least=1)
HUB_WORKER_THREADS = number("WORKER_THREADS", 36, least=1)
HUB_MAX_BACKLOG = number("MAX_BACKLOG", 100_000, least=1)
HUB_KEEP_DAYS = min(number("KEEP_DAYS", 0, least=1), 10_000)
HUB_SHUTDOWN_GRACE = number("SHUTDOWN_GRACE_SECONDS", 30, least=0)

# Without TRIGGERHUB_SECRET_KEY, start-up replaces this random key with the one in the home.
SECRET_KEY = env.str("SECRET_KEY", default="") or secrets.token_urlsafe(48)
SECRET_KEY_FALLBACKS = env.list("OLD_SECRET_KEYS", default=[])

_database = env.db_url_config(env.str("DATABASE_URL", default="") or "sqlite://")
if _database.get("ENGINE") == "django.db.backends.sqlite3":
    HUB_LEDGER_MAX_BYTES = number("LEDGER_MAX_BYTES", 512 * 1024 * 1024, least=65_536)
    _database |= {
        "ENGINE": "triggerhub.sqlite",
        "NAME": str(HUB_HOME / "triggerhub.sqlite3") if _database["NAME"] == ":memory:" else _database["NAME"],
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=67108864",
        },
    }
elif _database.get("ENGINE") == "django.db.backends.postgresql":
    HUB_LEDGER_MAX_BYTES = number("LEDGER_MAX_BYTES", 0, least=65_536)
    _database |= {"ENGINE": "triggerhub.postgresql", "CONN_HEALTH_CHECKS": True}
    _database["OPTIONS"] = {
        # Short waits throughout: callers get a quick 503.
        "pool": {
            "min_size": 1,
            "max_size": number("DATABASE_CONNECTIONS", 10, least=6),
            "timeout": 2,
            "reconnect_timeout": 1,
        },
        "connect_timeout": 3,
        "tcp_user_timeout": 10_000,
        "keepalives_idle": 5,
        "keepalives_interval": 2,
        "prepare_threshold": 0,
        "application_name": f"triggerhub {os.getpid()}",
        **_database.get("OPTIONS", {}),
    }
else:
    raise ImproperlyConfigured("TRIGGERHUB_DATABASE_URL must start with postgresql:// or sqlite://.")
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "triggerhub",
    "monitoring",
    "webhooks",
    "django.contrib.admin.apps.SimpleAdminConfig",  # The URLs load the admin, so commands need not.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_celery_beat",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "webhooks.fast_path.skip_middleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "triggerhub.api.middleware.optional_final_slash",
    "triggerhub.api.middleware.Outage",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "triggerhub.api.middleware.whole_forms",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
# A page loads only what the hub serves as files, and runs nothing inline.
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}
ROOT_URLCONF = "triggerhub.urls"
WSGI_APPLICATION = "triggerhub.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
HUB_HOST_TZ = os.environ.get("TZ", "")  # Django is about to overwrite it with TIME_ZONE.
TIME_ZONE = "UTC"
USE_I18N = False

LOGIN_URL = LOGOUT_REDIRECT_URL = "/login/"
LOGIN_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{rule}Validator"}
    for rule in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"  # Messages can quote definitions.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # The admin's form of a trigger with a thousand upstreams.

ALLOWED_HOSTS = env.list("ALLOWED_HOSTS", default=["*"])  # Links never come from the Host header.
if HUB_URL:
    if urlsplit(HUB_URL).scheme not in ("http", "https") or urlsplit(HUB_URL).path:
        raise ImproperlyConfigured("TRIGGERHUB_URL must be a scheme and a host, such as https://hub.example.com.")
    CSRF_TRUSTED_ORIGINS = [HUB_URL]
if HUB_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(HUB_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    SECURE_HSTS_SECONDS = 365 * 86400
    # The hub should not turn on HSTS for subdomains or preloading.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

HUB_OIDC_ISSUER = env.str("OIDC_ISSUER", default="")
HUB_OIDC_CLIENT_ID = env.str("OIDC_CLIENT_ID", default="")
HUB_OIDC_CLIENT_SECRET = env.str("OIDC_CLIENT_SECRET", default="")
HUB_OIDC_ROLE = env.str("OIDC_ROLE", default="")
HUB_OIDC_NAMESPACE = env.str("OIDC_NAMESPACE", default="")
HUB_OIDC_SCOPES = env.str("OIDC_SCOPES", default="")
HUB_OIDC_GROUPS_CLAIM = env.str("OIDC_GROUPS_CLAIM", default="") or "groups"
try:
    HUB_OIDC_GROUPS = parse_group_roles(env.str("OIDC_GROUPS", default=""))
except ValueError as error:
    raise ImproperlyConfigured(f"TRIGGERHUB_OIDC_GROUPS {error}.") from None
if re.match(r"https://login\.microsoftonline\.\w+/(common|organizations|consumers)\b", HUB_OIDC_ISSUER):
    raise ImproperlyConfigured(
        "TRIGGERHUB_OIDC_ISSUER must name your Entra tenant: https://login.microsoftonline.com/TENANT_ID/v2.0."
    )
if bool(HUB_OIDC_ISSUER) != bool(HUB_OIDC_CLIENT_ID):
    raise ImproperlyConfigured("TRIGGERHUB_OIDC_ISSUER and TRIGGERHUB_OIDC_CLIENT_ID must be set together.")
if HUB_OIDC_ISSUER and not re.match(r"https://|http://(localhost|127\.0\.0\.1)(:\d+)?(/|$)", HUB_OIDC_ISSUER):
    raise ImproperlyConfigured("TRIGGERHUB_OIDC_ISSUER must start with https://, unless it is on this machine.")
if HUB_OIDC_ISSUER and not find_spec("authlib"):
    raise ImproperlyConfigured("TRIGGERHUB_OIDC_ISSUER needs the oidc extra: pip install '.[oidc]'.")
if HUB_OIDC_ROLE not in ("", *ROLES):
    raise ImproperlyConfigured(f"TRIGGERHUB_OIDC_ROLE must be one of {', '.join(ROLES)}, not '{HUB_OIDC_ROLE}'.")
if HUB_OIDC_NAMESPACE and not names.NAME.fullmatch(HUB_OIDC_NAMESPACE):
    raise ImproperlyConfigured(f"TRIGGERHUB_OIDC_NAMESPACE must be one namespace's name, not '{HUB_OIDC_NAMESPACE}'.")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["triggerhub.api.authentication.Bearer", "triggerhub.api.authentication.Login"],
    "DEFAULT_PERMISSION_CLASSES": ["triggerhub.api.authentication.HasAccount"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "triggerhub.api.negotiation.FirstRendererOtherwise",
    "DEFAULT_METADATA_CLASS": "triggerhub.api.negotiation.Description",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "triggerhub.api.paging.Pages",
    "DEFAULT_SCHEMA_CLASS": "triggerhub.api.schema.Schema",
    "EXCEPTION_HANDLER": "triggerhub.api.errors.explain",
    "UNICODE_JSON": False,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "TriggerHub",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "DEFAULT_GENERATOR_CLASS": "triggerhub.api.schema.Generator",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["triggerhub.api.authentication.HasAccount"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None, "deepLinking": True},
    "POSTPROCESSING_HOOKS": ["webhooks.openapi.add_webhooks"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(message)s"},
        "json": {"()": "triggerhub.values.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": env.str("LOG_FORMAT", default="text")}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "triggerhub": {"level": env.str("LOG_LEVEL", default="INFO").upper()},
        "django": {"level": "ERROR", "handlers": []},
        "psycopg": {"level": "ERROR"},
        "apprise": {"propagate": False},  # Its messages can quote secrets; jobs log them masked.
    },
}
