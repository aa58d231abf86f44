"""Input files, and the errors that reject one."""

from msgspec import Struct

from transcripts.content.nesting import MAX_DEPTH


class InputFile(Struct, gc=False):
    name: str
    data: bytes
    from_directory: bool = False  # not selected individually, so `NotATranscriptError` only skips it
    is_too_large: bool = False  # exceeds the size limit, so `data` was not read
    upload_index: int = 0  # orders the files of several uploads that are parsed together
    transcript_keys: dict[int, int] = {}  # by fragment index, for the fragments that a stored transcript has


class UnreadableFileError(Exception):
    """A file cannot be parsed. The message is shown to the user."""


class NotATranscriptError(UnreadableFileError):
    """A file is not a transcript at all, as opposed to a malformed transcript."""


class LimitExceededError(UnreadableFileError):
    """A file exceeds the size limit or the archive member limit."""


class FileTooLargeError(LimitExceededError):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(
            f"The file holds more than the limit of {max_bytes / 2**20:g} MiB, counted after unpacking. "
            "Split it, or raise TURNVIEW_MAX_UPLOAD_MB."
        )


class UploadTooLargeError(LimitExceededError):
    def __init__(self, max_total_bytes: int) -> None:
        super().__init__(
            f"Together, the files hold more than the limit of {max_total_bytes / 2**20:g} MiB for one upload, "
            "counted after unpacking. Upload fewer at a time, or raise TURNVIEW_MAX_UPLOAD_MB."
        )


class NestingTooDeepError(UnreadableFileError):
    def __init__(self) -> None:
        super().__init__(f"The JSON is nested more deeply than the limit of {MAX_DEPTH} levels.")
