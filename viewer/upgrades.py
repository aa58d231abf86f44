"""The part of an upgrade that needs application code, and must finish before any request, import or rebuild."""

from transcripts.services import masking
from viewer.accounts import links


def upgrade_library() -> None:
    """Bring migrated data up to date. It is idempotent and resumable, and several servers may run it at once."""
    links.delete_copies_of_disabled_accounts()
    links.freeze_pending_links()  # before any step that changes what these links show
    masking.apply_current_rules()
