"""Text files are read however an editor saved them, and anything else is refused."""

import codecs

import pytest

from ferbl_agents.storage.files import read_text
from ferbl_env import InputError

TEXT = "žaludy = 1\r\nkule = 2\r"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_chooses_the_encoding(encoding, tmp_path):
    (path := tmp_path / "file").write_bytes(f"\ufeff{TEXT}".encode(encoding))
    assert read_text(path) == "žaludy = 1\nkule = 2\n"


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("cp1250"),
        "ž".encode()[:-1],
        TEXT.encode("utf-16")[:-1],
        codecs.BOM_UTF16_LE + b"\x00\xd8",
    ],
)
def test_other_encodings_and_cut_characters_are_refused(content, tmp_path):
    (path := tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match="is not UTF-8 text"):
        read_text(path)
