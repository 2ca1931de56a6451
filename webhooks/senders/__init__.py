from webhooks.senders.base import Sender
from webhooks.senders.dbt import Dbt
from webhooks.senders.github import GitHub
from webhooks.senders.gitlab import GitLab
from webhooks.senders.grafana import Grafana
from webhooks.senders.hmac import Hmac
from webhooks.senders.shopify import Shopify
from webhooks.senders.slack import Slack
from webhooks.senders.standard import Standard
from webhooks.senders.stripe import Stripe
from webhooks.senders.token import Open, Token

SENDERS: frozendict[str, type[Sender]] = frozendict(
    token=Token,
    hmac=Hmac,
    standard=Standard,
    github=GitHub,
    gitlab=GitLab,
    stripe=Stripe,
    slack=Slack,
    shopify=Shopify,
    grafana=Grafana,
    dbt=Dbt,
    none=Open,
)
