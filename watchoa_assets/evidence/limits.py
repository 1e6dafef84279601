"""Sizes past which input is refused, far above real use. docs/formats.md states the main ones."""

MESSAGE_CHARACTERS = 1_000_000
EPISODE_TURNS = 10_000
NESTING = 100
LINE_CHARACTERS = 100_000_000
DOCUMENT_CHARACTERS = 1_000_000_000  # one JSON value is held in memory whole
# An empty list is three characters of JSON and eighty bytes of memory, so a text's length alone bounds nothing.
JSON_VALUES = 5_000_000  # in one line or document, where a list or object counts four times; a long one may have more
CHARACTERS_A_VALUE = 6
LOOSE_VALUES = 1_000_000  # side by side in one line or document, each of which may be a record
LEADING_BAD_RECORDS = 10_000
WORKBOOK_BYTES = 200_000_000
SHEET_CELLS = 5_000_000
