"""API tokens. They have 160 random bits, so a fast hash is as safe as a password hash."""

import hashlib
import secrets

from django.contrib.auth.models import User

from viewer.models import ApiToken


def create_token(user: User, name: str = "", submission_id: str = "") -> str:
    token = f"tva_{secrets.token_hex(20)}"
    ApiToken.objects.create(
        user=user, name=name[:100], digest=_hash_token(token), hint=get_hint(token), submission_id=submission_id
    )
    return token


def get_hint(token: str) -> str:
    return token[:12]


def find_user(token: str) -> User | None:
    return User.objects.filter(api_tokens__digest=_hash_token(token), is_active=True).first()


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
