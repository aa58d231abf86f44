"""The ways in which logs, configuration, code and prose write a secret. Every value is invented."""

import json

import pytest

from tests.redaction.samples import RANDOM, build_transcript, redact_text, redact_value
from transcripts.redaction import redact_transcript

SECRET = "Hx4madeUp72kw"
FORMS = [
    "wget --http-user=ann --http-password=%s https://a.example/f",
    "PGPASSWORD=%s psql -h db",
    "docker run -e MYSQL_ROOT_PASSWORD=%s -d mysql:8",
    "kubectl create secret generic db --from-literal=password=%s",
    "helm install shop . --set auth.rootPassword=%s,auth.database=shop",
    "aws configure set aws_secret_access_key %s",
    "gh secret set DEPLOY --body %s",
    "az keyvault secret set --vault-name v --name db --value %s",
    "keytool -list -keystore a.jks -storepass %s",
    "java -Dspring.datasource.password=%s -jar app.jar",
    "nmcli dev wifi connect Office password %s",
    "gpg --batch --passphrase %s -d a.gpg",
    "mongosh --host db -u root -p %s",
    "mysqldump -h db \\\n  -u root \\\n  -p'%s' shop",
    "redis-cli -h cache -a %s ping",
    "unzip -P %s a.zip",
    "echo 'root:%s' | chpasswd",
    "printf '%%s' '%s' | docker login --password-stdin",
    "mc alias set local http://minio:9000 minioadmin %s",
    "plink -ssh ann@host -pw %s",
    "npm config set //registry.example/:_authToken %s",
    "git clone https://oauth2:%s@git.example/a.git",
    "set -x API_TOKEN %s",
    '$env:DB_PASSWORD = "%s"',
    "mount -t cifs //nas/a /mnt -o username=ann,password=%s,vers=3.0",
    "requirepass %s",
    "127.0.0.1:6379> AUTH %s",
    "username admin privilege 15 secret 0 %s",
    "rootpw %s",
    "bindpw %s",
    "db.example:5432:shop:app:%s",
    "machine a.example\n  login ann\n  password %s",
    "[smtp.example]:587 ann@a.example:%s",
    "ALTER ROLE app ENCRYPTED PASSWORD '%s';",
    "CREATE USER 'a'@'%%' IDENTIFIED WITH caching_sha2_password BY '%s';",
    "SET PASSWORD FOR 'a'@'h' = '%s';",
    "UPDATE users SET password = crypt('%s', gen_salt('bf'));",
    "INSERT INTO users (name, password) VALUES ('ann', 'x1'), ('bob', '%s');",
    " id | login | password\n----+-------+---------\n  1 | ann   | %s\n(1 row)",
    "site,user,password,notes\na.example,ann,%s,old",
    "User name,Access key ID,Secret access key\nci,ID1,%s",
    "| Setting | Value |\n|---|---|\n| Admin password | `%s` |",
    "NAME      TOKEN          AGE\nci        %s  3d",
    "Key          Value\n---          -----\ntoken        %s",
    "<property>\n <name>javax.jdo.option.ConnectionPassword</name>\n <value>%s</value>\n</property>",
    '<input type="password" id="p" value="%s">',
    '<entry value="%s" key="db.password"/>',
    "<key>APIKey</key>\n<string>%s</string>",
    '<wsse:Password Type="PasswordText">%s</wsse:Password>',
    "<tr><td>Password</td><td>%s</td></tr>",
    '[{"ParameterKey": "DBPassword", "ParameterValue": "%s"}]',
    '{"db_password": {"sensitive": true, "type": "string", "value": "%s"}}',
    '{"columns": ["user", "password"], "rows": [["ann", "%s"]]}',
    '{"args": ["mysql", "-u", "root", "-p%s"]}',
    "args:\n  - --password\n  - %s",
    "- value: %s\n  name: SMTP_PASSWORD",
    "client_secret: >-\n  %s\nscope: a",
    "apiVersion: v1\ndata:\n  dsn: %s\nkind: Secret\n",
    'variable "db_password" {\n  type    = string\n  default = "%s"\n}',
    "password: ${DB_PASS:-%s}",
    "password: &shared %s",
    "const key = process.env.STRIPE_SECRET_KEY ?? '%s';",
    'ENV.fetch("API_TOKEN") { "%s" }',
    "define('DB_PASSWORD', '%s');",
    'dataSource.setPassword("%s");',
    'req.Header.Set("X-Api-Key", "%s")',
    'const API_KEY: &str = "%s";',
    '#define WIFI_PASS "%s"',
    'requests.get(url, auth=("ann", "%s"))',
    'smtp.login(sender, "%s")',
    'await page.fill("#password", "%s")',
    'parser.add_argument("--api-key", type=str, default="%s")',
    'WiFi.begin("Office", "%s");',
    'password = """%s"""',
    'db, _ := sql.Open("mysql", "app:%s@tcp(db:3306)/shop")',
    "amqp://app:#?%s/@queue:5672",
    "Generated admin password for grafana: %s",
    "[INFO] Temporary password is generated for root@localhost: %s",
    "The staging database password has been changed to %s.",
    "Use %s as the password.",
    "Log in with admin / %s",
    "credentials: ann:%s",
    "Here's my OpenAI key: %s",
    "Secret Access Key ....... %s",
    "Your new password:\n\n    %s\n",
    "pw: %s",
    "Contraseña: %s",
    "密码：%s",
    "Client secret (expires in May) = %s",
    "DB_PASSWORD_PROD=%s",
    'Content-Disposition: form-data; name="password"\r\n\r\n%s\r\n--b',
    "     7\t  - name: API_TOKEN\n     8\t    value: %s",
    "export RESTIC_PASSWORD='%s'",
    "ansible_become_pass: %s",
    "influx -username a -password %s",
    "clickhouse-client --user a --password=%s",
    "psql 'host=db user=a password=%s sslmode=require'",
    "jdbc:sqlserver://h;user=a;password={%s};",
    "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=%s==;EndpointSuffix=x",
    "terraform apply -var 'db_password=%s'",
    "heroku config:set SESSION_SECRET=%s -a shop",
    "vault kv put secret/db pass=%s",
    "k3s agent --token %s",
    "wpa_passphrase Office %s",
    "twine upload -u __token__ -p %s dist/*",
    "svn co --username a --password '%s' url",
    'curl -H "PRIVATE-TOKEN: %s" x',
    "curl -F 'passwd=%s' x",
    "New-Object PSCredential('a', (ConvertTo-SecureString '%s' -AsPlainText))",
    "Connect-Db -Password '%s'",
    "ftp> user ann %s",
    "> PASS %s",
    "Enter password: %s",
    "- **Root password** — `%s`",
    "Username: ann  Password: %s  Host: db",
    "The API token for prod is `%s`.",
    'I set the admin password to "%s" yesterday',
    "password for ann is %s, please change it",
    "ok the pw's %s",
    "Your verification secret is: %s",
    "Wi-Fi key: %s",
    "{:password => '%s'}",
    '(def api-key "%s")',
    'config :app, secret_key_base: "%s"',
    'val password: String = "%s"',
    'char *password = "%s";',
    "self.token = token or '%s'",
    "os.environ['API_KEY'] = '%s'",
    "if password == '%s':",
    "bcrypt.hashpw(b'%s', salt)",
    "user.set_password('%s')",
    "new AWS.Credentials('id', '%s')",
    'Stripe.apiKey = "%s";',
    "OpenAI(\n  api_key=\n    '%s')",
    "<Password><![CDATA[%s]]></Password>",
    '<param name="password" value="%s"/>',
    '<setting name="Password" serializeAs="String">\n  <value>%s</value>',
    "[db]\npassword\t= %s ; prod",
    "'password' => env('DB_PASSWORD', '%s'),",
    "user;pass\nann;%s",
    "login\tpassword\nann\t%s",
    "-[ RECORD 1 ]--\nlogin    | ann\npassword | %s",
    "│ api_key │ %s │",
    '{"auths":{"r":{"auth":"%s"}}}',
    "{'name': 'Authorization', 'value': 'Bearer %s'}",
    "[('X-Auth-Token', '%s')]",
    'Environment="SMTP_PASS=%s"',
    "::add-mask::%s",
    "+DB_PASSWORD=%s\n-DB_PASSWORD=",
    'GRANT ALL ON *.* TO a IDENTIFIED BY "%s"',
    "CREATE LOGIN a WITH PASSWORD = N'%s'",
    "db.createUser({user:'a',pwd:'%s'})",
    "otpauth://totp/a?secret=%s&issuer=b",
    "secrets:\n  stripe: %s",
]
HARMLESS_TEXTS = [
    'dependencies = [("auth", "0001_initial")]\nSESSION_KEY = "_auth_user_id"',
    "mkdir -p build/out7 && docker run -p 8080:80 shop && ssh -p 2222 host",
    "mysql -u root -p shop",
    "mysql --port=3306 -P3306 --protocol=tcp",
    "The password is incorrect. My password is expired.",
    "The token is base64-encoded, and the password is sha256 hashed.",
    "Reset your password at https://a.example/reset2",
    '{"required": ["password", "address_line1"], "enum": ["token", "oauth2"]}',
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n- name: MODE\n  value: debug2",
    "password:\n  type: string\n  minLength: 12",
    "def connect(\n    user, password,\n    host, timeout,\n):",
    "from auth import login, password\nfrom views import index, detail",
    "order 4111111111111112 at 1736330000000, 0.4111111111111111, 2027-01-05T10:00:00+0100, +12.3456789012",
    "fe80:0000:0000:abcd:ef01:2345 and 12:30:45",
]


@pytest.mark.parametrize("form", FORMS)
def test_a_named_secret_is_removed(form):
    assert SECRET not in redact_text(form % SECRET)


@pytest.mark.parametrize("text", HARMLESS_TEXTS)
def test_harmless_text_is_unchanged(text):
    assert redact_text(text) == text


@pytest.mark.parametrize(
    "value",
    [
        [["accept", "text/plain"], ["x-api-key", SECRET]],
        {"Name": "/prod/db/password", "Value": SECRET},
        [["user", "password"], ["ann", SECRET]],
        ["sshpass", "-p", SECRET, "ssh", "host"],
        {"cookies": [{"name": "sid", "value": SECRET}]},
        {"kind": "Secret", "stringData": {"dsn": SECRET}},
    ],
)
def test_json_structure_can_identify_a_secret(value):
    assert SECRET not in repr(redact_value(value))


@pytest.mark.parametrize(
    ("value", "placeholder"),
    [
        ("4111 1111 1111 1111", "[CARD_1]"),
        ("378282246310005", "[CARD_1]"),
        ("+44 20 7946 0958", "[PHONE_1]"),
        ("+12025550143", "[PHONE_1]"),
        ("(202) 555-0143", "[PHONE_1]"),
        ("tva_" + "0a1b" * 10, "[KEY_1]"),
        ("tvl_" + "0a1b" * 10, "[KEY_1]"),
        ("123456789:AA" + RANDOM[:33], "[KEY_1]"),
        ("abc8Q~" + RANDOM[:34], "[KEY_1]"),
    ],
)
def test_a_value_is_detected_without_a_name(value, placeholder):
    assert redact_text(f"use {value}, please") == f"use {placeholder}, please"


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("O'Brien", "O’Brien"),
        ("José Núñez", "Jose Nunez"),
        ("Jose", "Jose\u0301"),
        ("東京", "東京"),
        ("strasse", "Straße"),
    ],
)
def test_a_term_matches_as_search_does(term, text):
    assert redact_text(f"a {text}, {term}", term) == "a [TERM_1], [TERM_1]"


def test_a_match_that_contains_quotes_keeps_json_valid():
    assert json.loads(redact_value('["ann", "lee"]', 'ann", "lee')) == ["[TERM_1]", "[TERM_1]"]
    assert json.loads(redact_value(json.dumps({"password": 'ab"cd1234'}))) == {"password": "[SECRET_1]"}


def test_remaining_random_strings_are_candidates_until_they_are_terms():
    transcript = build_transcript("getElementById2 in src/main.py", f"try {SECRET} or {SECRET}")
    (candidate,) = redact_transcript(transcript).candidates
    assert (candidate.value, candidate.count, candidate.position) == (SECRET, 2, 1)
    assert redact_transcript(transcript, terms=[candidate.value]).candidates == []
