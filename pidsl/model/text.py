"""The text of a model or a table, in the encodings that editors and spreadsheets save."""

from charset_normalizer import from_bytes

from pidsl.model.errors import PidslError


def encoding_of(content: bytes, file: str) -> str:
    # Units and formulas look like noise to the library, so no amount of noise rules a text out.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    if not matches:
        raise PidslError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252")
    # Valid UTF-8 is no accident, whereas almost any bytes pass for Windows-1252.
    return min((match.encoding for match in matches), key="cp1252".__eq__)


def decode(content: bytes, file: str) -> str:
    return content.decode(encoding_of(content, file)).removeprefix("\ufeff")
