"""Rules for passwords that only their position identifies: command options, SQL, URLs and credential files."""

import re

from transcripts.redaction.credentials import is_placeholder
from transcripts.redaction.matchers import RedactionRule, RuleResult, build_matcher
from transcripts.redaction.values import SensitiveValue

_QUOTED = r"""(?:"([^"\n]{1,256}+)"|'([^'\n]{1,256}+)')"""
_ARGUMENT = rf"""(?:{_QUOTED}|(?![-<>|&;])([^\s"'`]{{1,256}})(?<![;,]))"""
# The rest of one command, which may be continued over lines.
_OPTIONS = r"(?:\\\r?\n|(?!&&| \| |; )[^\n]){0,300}?"
_USER = r"""[^\s:%,"']{1,64}+"""


def _build_rule(triggers: str, source: str) -> RedactionRule:
    return RedactionRule(tuple(triggers.split("|")), build_matcher("secret", source))


def _build_option_rule(commands: str, option: str, argument: str = _ARGUMENT) -> RedactionRule:
    names = "|".join(map(re.escape, commands.split("|")))
    return _build_rule(commands, rf"(?<![A-Za-z0-9])(?:{names})[\w.-]{{0,16}}+{_OPTIONS}[ \t](?:{option}){argument}")


def _build_user_argument(separator: str) -> str:
    user = _USER + separator
    return rf"""(?:"{user}([^"\n]{{1,256}}+)"|'{user}([^'\n]{{1,256}}+)'|{user}{_ARGUMENT})"""


def _match_go_dsn(text: str, offset: int) -> RuleResult:
    """Match `user:password@tcp(host)`, where `offset` is that of the `@`."""
    match = _GO_DSN_USER.search(text, max(0, offset - 128), offset)
    return offset, [SensitiveValue("secret", match[2], match[1])] if match and not is_placeholder(match[2]) else []


def _match_secret_literal(text: str, offset: int) -> RuleResult:
    """Match the `--from-literal` at `offset` if its command creates a Secret rather than a ConfigMap."""
    command = text[max(0, offset - 1024) : offset].rpartition("create ")[2]
    return _LITERAL(text, offset) if command.startswith("secret ") else (offset, [])


_GO_DSN_USER = re.compile(r"(\w:)(?!//)([^\s:]++)$")
_LITERAL = build_matcher("secret", rf"""--from-literal[ =]["']?(?!user)[\w.-]{{1,128}}+={_ARGUMENT}""")
_URL_PASSWORD = build_matcher("secret", r"://[^\s/:\"'<>]{0,128}+:(?!\d{1,5}[?#,])([^\s/\"<>]{1,512})@(?=[\w\[${])")
# An unescaped password can contain any delimiter, so this extends to the last `@` that precedes a host.
_UNESCAPED_URL_PASSWORD = (
    r"""://[^\s/:"'<>\[]{0,128}+:(?!\d{1,5}(?:[/?#,)\]"']|\s))"""
    r"""((?:(?!://|["'][,:]|[?&]\w{1,32}=)\S){1,256})@(?=[\w\[${])"""
)

RULES = (
    _build_option_rule("mysql|mariadb|7z", "-p"),
    _build_option_rule(
        "mongo|docker login|podman login|registry login|az login|oc login|cf login|skopeo login|nerdctl login"
        "|twine|cqlsh|cypher-shell|rabbitmqadmin|useradd|usermod|xfreerdp|rdesktop",
        "-p[ =]?(?!ass|ort)",
    ),
    _build_rule("sshpass", rf"sshpass(?: -v)? -p ?{_ARGUMENT}"),
    _build_option_rule("redis-cli|valkey-cli", "-a |AUTH |auth "),
    _build_option_rule("sqlcmd|bcp |isql|mosquitto_|zip|unzip|ipmitool", "-P ?"),
    _build_option_rule("ldap|add-generic-password|add-internet-password", "-w ?"),
    _build_option_rule(
        "secret set|secret create|secretsmanager|put-parameter", "(?:-b|--body|--value|--secret-string)[ =]"
    ),
    _build_option_rule("mc alias set|mc config host add", r"http\S{1,200} \S{1,64} "),
    _build_option_rule("ssh-keygen", "-[NP] "),
    _build_option_rule("openssl", "-k |-pass(?:in|out|word)? pass:"),
    _build_option_rule("snmp", "-[cAX] "),
    _build_option_rule("vault login", "", rf"(?!\w+=){_ARGUMENT}"),
    _build_option_rule("rabbitmqctl", r"(?:add_user|change_password) \S{1,64} "),
    _build_option_rule("htpasswd", r"-\w{0,4}b\w{0,4} (?:\S{1,128} ){1,4}", rf"{_ARGUMENT}(?=[ ]*(?:$|[\n>|&;]))"),
    _build_option_rule("curl", "-[a-zA-Z]{0,4}[uU] ?|--(?:proxy-)?user[ =]", _build_user_argument(":")),
    _build_option_rule("http |https |xh ", "-a |--auth[ =]", _build_user_argument(":")),
    _build_option_rule("smbclient|rpcclient", "-U ?", _build_user_argument("%")),
    _build_option_rule("lftp", "-u ", _build_user_argument(",")),
    _build_option_rule("curl", "-b |--cookie ", r"""["']?[\w.-]{1,64}=([^\s;"']{8,4096}+)"""),
    _build_option_rule("net use", r"/user:\S{1,64} ", rf"(?!/){_ARGUMENT}"),
    _build_rule("wpa_passphrase |> user ", rf"(?:wpa_passphrase|(?<=ftp)> user) \S{{1,64}} {_ARGUMENT}"),
    _build_rule("::add-mask::", rf"::add-mask::{_ARGUMENT}"),
    _build_rule("hashpw(|checkpw(|password_hash(", rf"\w{{1,16}}\(b?{_QUOTED}"),
    _build_rule(";password={|;pwd={", r";\w{1,8}=\{(?![a-z_.]*\}|[A-Z_]*\}|\{)([^}\n]{1,256}+)\}"),  # ODBC
    _build_rule("net user ", rf"net user \S{{1,64}} (?!/){_ARGUMENT}"),
    _build_rule("sqlplus |expdp |impdp |:thin:", r"(?:\w+ (?:-\w+ )?|:thin:)\w{1,64}/([^\s@]{1,128}+)"),
    _build_rule(
        "echo |printf ",
        r"""(?:echo (?:-\w )?|printf (?:["']?%s\S{0,3} )?)"""
        rf"""(?:["']?{_USER}:([^\s"']{{1,256}}+)["']?(?= ?\| ?(?:sudo )?chpasswd)"""
        rf"|{_ARGUMENT}(?= ?\|[^\n|]{{0,200}}?(?:sudo -S|-stdin|--with-token|secret (?:put|set|create))))",
    ),
    _build_rule("convertto-securestring", rf"(?i)convertto-securestring (?:-\w+ ){{0,3}}{_QUOTED}"),
    _build_rule(
        "identified ",
        rf"(?i:identified (?:with \w+ )?(?:by|as) (?:password )?){_QUOTED}|IDENTIFIED BY (?!RANDOM)([\w#$]{{3,128}}+)",
    ),
    _build_rule(
        "auth|login(|credential|wifi.begin(",
        r"(?i:auth|login|credentials?|authenticate|wifi\.begin)(?: ?= ?)?"
        rf"""\((?!["'](?:GET|POST))(?:"[^"\n]{{1,64}}"|'[^'\n]{{1,64}}'|[\w.]{{1,64}}), ?{_QUOTED}\)""",
    ),
    _build_rule("fernet(|hmac.new(", rf"[\w.]{{1,16}}\(b?{_QUOTED}"),
    _build_rule(
        "jwt.|createhmac(", rf"(?:jwt\.\w{{4,6}}|createHmac)\((?:\{{[^{{}}]{{0,200}}+\}}|[^,()\n]{{1,64}}+), ?{_QUOTED}"
    ),
    _build_option_rule("user-secrets set", r"\S{1,128} "),
    _build_rule("getconnection(|mysqli|new pdo(", rf"[\w ]{{1,24}}\((?:[^,\n]{{1,200}}+, ?){{2}}{_QUOTED}"),
    _build_rule(
        "machine |default login ", rf"(?:machine \S{{1,128}}|default)\s+login \S{{1,128}}\s+password {_ARGUMENT}"
    ),
    # .pgpass: host:port:database:user:password
    _build_rule(
        ":0000:|:00000:|:*:",
        r"(?<=[\w*]):(?:\d{4,5}|\*):(?![0-9a-f]{1,4}:[0-9a-f]{0,4}:)(?:(?:[A-Za-z_][\w.@-]{0,63}+|\*):){2}"
        r"""([^\s"']{1,256}+)(?=["']|[ \t]*+(?:[\r\n>]|$))""",
    ),
    _build_rule(":$0|:$apr0$|:$y$", r":(\$\w{1,4}\$[\w$./=,]{20,200}+)"),  # a hash in a shadow or htpasswd file
    RedactionRule(("://",), _URL_PASSWORD, _URL_PASSWORD),
    _build_rule("://", _UNESCAPED_URL_PASSWORD),
    _build_rule("://", r"(?a)://([\w-]{20,512}+):?@"),
    RedactionRule(("@tcp(", "@unix("), _match_go_dsn),
    RedactionRule(("--from-literal",), _match_secret_literal),
)
