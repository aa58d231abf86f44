"""Rules for the keys that a provider marks with a prefix or an infix."""

import re

from transcripts.redaction.matchers import RedactionRule, RuleResult, build_matcher
from transcripts.redaction.values import SensitiveValue

_RANDOM = r"(?=[\w-]{0,64}?[0-9A-Z])"  # excludes names such as `sk-learn-model-selection`
_KEY_WITH_INFIX = re.compile(
    r"""(?<![A-Za-z0-9])(?:
      \d{8,12}:AA[\w-]{30,40}              # Telegram
    | [\w~.]{3}\dQ~[\w~.-]{30,36}          # Microsoft Entra
    | [A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,90}  # Terraform
    | [0-9a-f]{32}-us\d\d?                 # Mailchimp
    )""",
    re.VERBOSE | re.ASCII,
)


def _build_key_rule(prefixes: str, suffix_pattern: str) -> RedactionRule:
    starts = prefixes.split()
    source = rf"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, starts))}){suffix_pattern}"
    return RedactionRule(tuple(starts), build_matcher("key", source))


def _match_key_with_infix(text: str, offset: int) -> RuleResult:
    match = _KEY_WITH_INFIX.search(text, max(0, offset - 32), offset + 100)
    return (match.end(), [SensitiveValue("key", match[0])]) if match else (offset, [])


RULES = (
    _build_key_rule("tva_ tvl_", r"[0-9a-f]{20,}"),  # Turnview's API tokens and links
    _build_key_rule("AIza", r"[\w-]{30,}"),  # Google
    _build_key_rule("ya29. ya29.c. GOCSPX- AQ.Ab 1//0", r"[\w-]{20,}(?:\.[\w-]{20,})*"),  # Google's OAuth, Vertex AI
    # OpenAI, Anthropic and other model providers
    _build_key_rule("sk- xai- pplx- nvapi- tvly- csk-", rf"{_RANDOM}[\w-]{{20,}}"),
    _build_key_rule("gsk_ hf_ api_org_ r8_ fw_ jina_", rf"{_RANDOM}[A-Za-z0-9]{{30,}}"),
    _build_key_rule("lsv2_ pcsk_ tgp_v1_", rf"{_RANDOM}[\w-]{{20,}}"),
    # Source hosts and package registries
    _build_key_rule("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ sgp_", rf"{_RANDOM}\w{{20,}}"),
    _build_key_rule(
        "glpat- gldt- glrt- glcbt- glptt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941",
        r"[\w-]{20,}(?:\.[0-9a-z]{2}\.?[0-9a-z]{7,9}\b)?",
    ),
    _build_key_rule("npm_ rubygems_ CLOJARS_ AKCp cmVmd squ_ sqp_ sqa_", rf"{_RANDOM}[A-Za-z0-9]{{30,}}"),
    _build_key_rule("pypi-Ag dckr_pat_ dckr_oat_ ATATT3 ATCTT3", r"[\w=-]{20,}"),
    # Clouds and infrastructure
    _build_key_rule("AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),  # AWS
    _build_key_rule("ABSK bedrock-api-key- fm1a_ fm1r_ fm2_ ops_eyJ sntrys_", r"[\w+/]{60,}={0,3}"),
    _build_key_rule("LTAI", r"[A-Za-z0-9]{20}\b"),  # Alibaba Cloud
    _build_key_rule("dapi", r"[0-9a-f]{32}"),  # Databricks
    _build_key_rule("dop_v1_ doo_v1_ dor_v1_ sbp_ pul- rnd_ nfp_ dp.pt. dp.st.", rf"{_RANDOM}[A-Za-z0-9]{{28,}}"),
    _build_key_rule(
        "hvs. hvb. sb_secret_ fo1_ HRKU- tk-us- tskey- pscale_tkn_ pscale_pw_ pscale_oauth_ AQVN AGE-SECRET-KEY-1",
        rf"{_RANDOM}[\w-]{{20,}}",
    ),
    _build_key_rule("A3-", r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),  # 1Password
    # Monitoring
    _build_key_rule("glc_ glsa_ eyJrIjoi sntryu_ NRAK- NRII- phx_", rf"{_RANDOM}[\w+/]{{27,}}={{0,2}}"),
    _build_key_rule("dt0c01.", r"\w{24}\.\w{64}"),  # Dynatrace
    # Payments and commerce
    _build_key_rule("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", r"[A-Za-z0-9]{16,}"),
    _build_key_rule("shpat_ shpca_ shppa_ shpss_ shippo_live_ shippo_test_ EZAK EZTK", r"[A-Za-z0-9]{30,}"),
    _build_key_rule("sq0atp- sq0csp- duffel_live_ duffel_test_ FLWSECK- FLWSECK_TEST-", r"[\w-]{20,}"),
    # Messaging and productivity
    _build_key_rule("xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", r"\d[\w-]{10,}"),  # Slack
    _build_key_rule("SG.", r"[\w-]{16,32}\.[\w-]{32,}"),  # SendGrid
    _build_key_rule("SK key-", r"[0-9a-f]{32}\b"),  # Twilio, Mailgun
    _build_key_rule("EAAM EAAC", r"[A-Za-z0-9]{100,}"),  # Facebook
    _build_key_rule("pat", r"[A-Za-z0-9]{14}\.[0-9a-f]{64}"),  # Airtable
    _build_key_rule("lin_api_ ntn_ secret_ p8e-", rf"{_RANDOM}[A-Za-z0-9]{{30,}}"),
    _build_key_rule("xkeysib- PMAK- figd_ tfp_ fio-u- pat-na1- pat-eu1-", rf"{_RANDOM}[\w-]{{30,}}"),
    _build_key_rule("sl. sl.u.", r"[\w-]{130,}"),  # Dropbox
    _build_key_rule(
        "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/ discord.com/api/webhooks/"
        " discordapp.com/api/webhooks/ webhook.office.com/webhookb2/ hooks.zapier.com/hooks/catch/",
        r"([\w/@-]{12,})",
    ),
    RedactionRule(("0:aa", "0q~", ".atlasv1.", "-us0"), _match_key_with_infix),
    RedactionRule(("bot00000000",), build_matcher("key", r"bot(\d{8,12}:[\w-]{30,})")),  # in Telegram's URLs
)
