"""Response files, long or wide, scored or as chosen letters. No Django."""

from itembank.delivery.files.cells import Codes
from itembank.delivery.files.keys import read_keys
from itembank.delivery.files.reading import ResponseFile, read_responses

__all__ = ["Codes", "ResponseFile", "read_keys", "read_responses"]
