"""Accounts and their transcripts, for the tests of team mode, the commands and backups."""

import base64
import json
from io import BytesIO

from django.contrib.auth.models import User
from django.test import Client
from PIL import Image

from transcripts.parsing.pipeline import InputFile
from transcripts.services.imports import import_files

PASSWORD = "correct horse battery"


def create_account(name):
    return User.objects.create_user(name, password=PASSWORD)


def create_session_client(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


def create_token_client(token):
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})


def build_conversation_json(text="hello"):
    """Return a transcript file with a text, an image, a call and its result, all derived from `text`."""
    image = BytesIO()
    Image.frombytes("L", (len(text.encode()), 1), text.encode()).save(image, "PNG")
    blocks = [
        {"text": {"text": text}},
        {"image": {"data": base64.b64encode(image.getvalue()).decode()}},
        {"toolCall": {"id": "a", "functionCall": {"name": "look_up", "arguments": {"topic": text}}}},
        {"toolResult": {"callId": "a", "functionResult": {"stringResult": text}}},
    ]
    return json.dumps(blocks).encode()


def store_conversation(text="hello", owner=None):
    return import_files([InputFile("run.json", build_conversation_json(text))], owner).transcripts[0].transcript


def read_body(response):
    return response.getvalue().decode(errors="replace")
