"""The account exports of chat applications."""
