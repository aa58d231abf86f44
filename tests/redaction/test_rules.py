import pytest

from tests.redaction.samples import GOOGLE_KEY, JWT, KEY_START, PRIVATE_KEY, RANDOM, redact_text, redact_value

PREFIXES = ["sk-", "sk-ant-api03-", "sk-proj-", "ghp_", "github_pat_", "glpat-", "hf_", "gsk_", "xai-", "ya29.", "npm_"]


@pytest.mark.parametrize("prefix", [*PREFIXES, "sk_live_", "xoxb-1234-", "GOCSPX-", "AIza"])
def test_a_provider_key_is_detected_by_its_pattern(prefix):
    assert redact_text(f"try {prefix}{RANDOM[:40]}.") == "try [KEY_1]."


@pytest.mark.parametrize(
    ("template", "value", "placeholder"),
    [
        ("id {}", "AK" + "IA" + "Q7ZR2LW9" * 2, "[KEY_1]"),
        ("got {}.", JWT, "[JWT_1]"),
        ("a\n{}\nb", PRIVATE_KEY, "[PRIVATE_KEY_1]"),
        ("{}\n(cut)", f"{KEY_START}\n   2\t{RANDOM}\n   3\t{RANDOM}", "[PRIVATE_KEY_1]"),
        ("https://example.com/v1?key={}&alt=sse", GOOGLE_KEY, "[KEY_1]"),
        ("mail <{}>, please", "o'neil.b+x@mail.example.co.uk", "[EMAIL_1]"),
        ("https://example.com/?to={}", "ann%40example.com", "[EMAIL_1]"),
        ("请联系{}谢谢", "ann@example.com", "[EMAIL_1]"),
        ("/home/{}/src", "bob", "[USER_1]"),
        ("file:///Users/{}/src", "ann.lee", "[USER_1]"),
        ("C:\\Users\\{}\\notes", "nancy", "[USER_1]"),
        ("C:\\Users\\{}\\notes", "Ann Lee", "[USER_1]"),
        ('{{"path": "C:\\\\Users\\\\{}\\\\notes"}}', "tom", "[USER_1]"),
        ("/mnt/c/Users/{}", "tom", "[USER_1]"),
        ("projects/-Users-{}-code-shop/1.jsonl", "bob", "[USER_1]"),
        ("projects/C--Users-{}-code", "bob", "[USER_1]"),
    ],
    ids=lambda value: value[:12],
)
def test_a_value_is_replaced_and_its_surroundings_stay(template, value, placeholder):
    assert redact_text(template.format(value)) == template.format(placeholder)


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("Authorization: Bearer {}", "hunter2hunter2"),
        ("curl -H 'Authorization: Basic {}' x", "dXNlcjpwYXNz"),
        ("x-api-key: {}\n", "abcdefghijkl"),
        ("Cookie: theme=dark; sid={}; Path=/somewhere", "a1b2c3d4e5"),
        ("postgres://app:{}@db.example.com/shop", "p%40ss@w0rd"),
        ("amqp://app:{}@queue", "p%2Fssw0rd"),
        ("postgres://postgres:{}@db/postgres", "postgres"),
        ("redis://:{}@cache", "s3cret"),
        ("Server=db;User Id=sa;Password={};Encrypt=true", "Sesame"),
        ("https://example.com/a?access_token={}&b=1", "abcdefgh"),
        ("https://example.com/a?b=1&sig={}", "Zr2Lw9%2Bq7Zr2"),
        ("export DB_PASSWORD={}\n", "let&me,in"),
        ("AWS_SECRET_ACCESS_KEY={}", RANDOM[:20] + "/+" + RANDOM[:18]),
        ("MAPS_KEY={}", RANDOM[:16]),
        ("db:\n  password: {}\n", "letmein"),
        ("db:\n  password: {}\n", "super_secret123"),
        ("password: {}", "Summerholiday"),
        ("password: {}\n", "My-Secret-Pw"),
        ("db_password: {}\nhost: db", "Tr0ub4dor&3xyzzy"),
        ("Server=db;Password={}", "p@ss,w0rd!x"),
        ("DB_PASSWORD={}\n", "abc(def)123xyz"),
        ("client_secret: {}", "abcdEFGHijklMNOPqrstUVWX"),
        ("**Password:** {}", "Hunter2222x"),
        ("**Password**: {}", "Hunter2222x"),
        ("api_key = `{}`", "zzz111222333444"),
        ('{{"password": "{}"}}', "$ecretPass"),
        ("curl -d password={}&user=ann", "letmein1"),
        ("client = Client(api_key='{}')", "abcdefgh"),
        ('password: str = "{}"', "open sesame"),
        ('log: {{"password": "{}"}}', 'ab\\"cd1234'),
        ("login --password {} --verbose", "letmein"),
        ("curl -s -u ann:{} https://example.com", "pw1"),
        ("<password>{}</password>", "hunter2"),
    ],
)
def test_a_credential_is_detected_by_its_context(template, value):
    assert redact_text(template.format(value)) == template.format("[SECRET_1]")


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=1024, total_tokens: 12345678",
        "token = lexer.next_token()",
        "connect(password=password, api_key=self.api_key)",
        "def login(password: str, token: Token) -> None:",
        'api_key = os.environ["API_KEY"]',
        "const apiKey = process.env.API_KEY;",
        "password: SecretStr\napi_key: ApiKey\ndb_password: password\n",
        "password = input().strip()\npassword = row[0]\npassword = form.password\nPASSWORD=$dbPassword",
        "if password == other1:",
        "API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=<your secret> PASSWORD=***",
        "GITHUB_TOKEN=$(gh auth token)",
        "Authorization: Bearer YOUR_API_KEY",
        "The bearer of this letter. Enter your password: it is required.",
        "PWD=/srv/app",
        "headers['x-api-key'] = self.api_key",
        "send(token=imdsv2_session_token)",
        "socks5://<username>:<password>@proxy-host",
        "sorted(rows, key=len)",
        "git@github.com:a/b.git logo@2x.png react@18.2.0 @pytest.fixture",
        "risk-assessment-for-2024-planning sk-learn-model-selection-guide",
        "https://example.com/home/index and src/home/page.tsx in /Users/Shared",
        "http://localhost:8000/@scope/name",
        f'if key.startswith("{KEY_START}"):',
    ],
)
def test_ordinary_text_and_code_are_unchanged(text):
    assert redact_text(text) == text


@pytest.mark.parametrize("name", ["password", "apiKey", "X-Api-Key", "client_secret", "refreshToken", "GH_TOKEN"])
def test_a_json_key_can_name_a_secret(name):
    assert redact_value({name: "abcdefgh"}) == {name: "[SECRET_1]"}


def test_counters_cursors_and_schemas_are_not_secrets():
    value = {
        "max_tokens": 1000000,
        "promptTokenCount": 12345678,
        "nextPageToken": RANDOM,
        "token": "international",
        "key": RANDOM,
        "has_password": "maybe",
        "password": {"type": "string", "description": "What the user logs in with"},
    }
    assert redact_value(value) == value


def test_a_name_and_value_pair_can_name_a_secret():
    assert redact_value([{"name": "API_KEY", "value": "abcdefgh"}])[0]["value"] == "[SECRET_1]"


def test_a_short_password_is_replaced_only_under_its_name():
    assert redact_value({"password": 1234, "count": 1234}) == {"password": "[SECRET_1]", "count": 1234}
