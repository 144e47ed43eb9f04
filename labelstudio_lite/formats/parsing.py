"""From bytes to rows, JSON, XML and YAML, within limits, with failures that name the file and the line."""

import codecs
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from labelstudio_lite.errors import InputError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_BYTES = 2_000_000_000
MAX_SETTINGS_BYTES = 2_000_000
MAX_DEPTH = 100
MAX_COORDINATE = 1e9
SAMPLE_BYTES = 65536

Fields = tuple[str, ...]
Row = tuple[int, Fields]
"""A line number and that line's fields."""

_STRING_OR_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|(NaN|-?Infinity)')
_SEPARATOR = re.compile(r'",|,"|[;|"]|,(?=\s|$)')
_COMMENT = re.compile(r"(^|\s)#(?!N/A|[A-Z/0]+[!?]).*")
"""A spreadsheet's `#DIV/0!` is a bad number, not a comment."""


class BadRow(ValueError):
    """One row or object cannot be used. Its reader adds the file and the line."""


@dataclass(frozen=True)
class Sample:
    """The start of a file, by which its format is recognised."""

    path: Path

    @cached_property
    def head(self) -> str:
        try:
            with self.path.open("rb") as file:
                return file.read(SAMPLE_BYTES).decode("utf-8-sig", errors="ignore").replace("\0", "")
        except OSError:
            return ""

    @cached_property
    def rows(self) -> list[Fields]:
        rows = split_rows("\n".join(self.head.splitlines()[:30]))
        return [fields for _, fields in rows[count_titles(rows) :]]

    def share(self, fitting: Iterable[bool]) -> float:
        return sum(fitting) / max(1, len(self.rows))


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        if (size := path.stat().st_size) > limit:
            raise InputError(path, f"{size // 10**6:,} MB is over the limit of {limit // 10**6:,} MB for such a file")
        with io.FileIO(path) as file:
            data = file.readall()
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    if b"\0" in data[:100] and path.suffix.lower() != ".xml":
        raise InputError(path, "it is UTF-16 or binary; save it as UTF-8")
    return data.removeprefix(codecs.BOM_UTF8)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    data = read_bytes(path, limit)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise InputError(path, "the text is not UTF-8; save it as UTF-8", line_at(data, error.start)) from None


def line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1


def split_rows(text: str) -> list[Row]:
    """The fields of each line, whatever separates them, without blank lines and `#` comments."""
    split = _split_fields if any(mark in text for mark in ',;|"#\ufeff\x1a') else str.split
    return [row for row in enumerate(map(tuple, map(split, text.splitlines())), 1) if row[1]]


def _split_fields(line: str) -> list[str]:
    line = _COMMENT.sub("", line.strip("\ufeff\x1a"))
    fields = _SEPARATOR.sub(" ", line).split()
    if "," not in line:
        return fields
    # Where something else already parts the five fields of the shortest row, a comma is a decimal mark.
    if len(fields) >= 5 and all(field.count(",") < 2 for field in fields):
        return [point if is_number(point := field.replace(",", ".")) else field for field in fields]
    return " ".join(fields).replace(",", " ").split()


def count_titles(rows: list[Row]) -> int:
    """How many lines of words stand above the first row of numbers."""
    for index, (_, fields) in enumerate(rows[:6]):
        count = sum(map(is_number, fields))
        if count >= 3 or (count * 2 >= len(fields) and is_number(fields[0])):
            return index
    return 0


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def numbers(values: Iterable[Any]) -> list[float]:
    """Finite numbers of a sane size, from text or JSON values."""
    result = []
    for value in values:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            blank = value is None or value == ""
            raise BadRow("a number is missing" if blank else f"{str(value)[:40]!r} is not a number") from None
        if not abs(number) <= MAX_COORDINATE:
            raise BadRow(f"{str(value)[:40]} is not a finite number within ±{MAX_COORDINATE:,.0f}")
        result.append(number)
    return result


def read_json(path: Path, kind: Any, data: bytes | None = None) -> Any:
    """The file as a msgspec type. A bare NaN, which Python writes and JSON forbids, is left to the row's own check."""
    data = read_bytes(path) if data is None else data
    try:
        return msgspec.json.decode(data, type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(path, str(error)) from None
    except RecursionError:
        raise InputError(path, "the JSON is nested too deeply") from None
    except UnicodeDecodeError:
        raise InputError(path, "the text is not UTF-8; save it as UTF-8") from None
    except msgspec.DecodeError as error:
        offset = int(found[1]) if (found := re.search(r"byte (\d+)", str(error))) else len(data)
        if re.search(rb"NaN|Infinity", data[max(0, offset - 1) : offset + 9]):
            quoted = _STRING_OR_NOT_FINITE.sub(lambda token: token[1] or b'"%s"' % token[2], data)
            if quoted != data:
                return read_json(path, kind, quoted)
        cause = re.sub(r"JSON is malformed: | \(byte \d+\)", "", str(error)).lower()
        raise InputError(path, f"not valid JSON: {cause}", line_at(data, offset)) from None


def read_xml(path: Path) -> "Element":
    """The root element. Tags are in lower case and without namespace, and `line_of` knows each one's line."""
    from xml.etree.ElementTree import ParseError, TreeBuilder

    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import XMLParser

    class Builder(TreeBuilder):
        depth = 0

        def start(self, tag: Any, attributes: Any, /) -> "Element":
            self.depth += 1
            line = parser.parser.CurrentLineNumber
            if self.depth > MAX_DEPTH:
                raise InputError(path, f"the XML is nested more than {MAX_DEPTH} deep", line)
            return super().start(tag.rpartition("}")[2].lower(), attributes | {" line": line})

        def end(self, tag: str, /) -> "Element":
            self.depth -= 1
            return super().end(tag.rpartition("}")[2].lower())

    parser = XMLParser(target=Builder())
    try:
        parser.feed(read_bytes(path).lstrip())
        return parser.close()
    except DefusedXmlException:
        raise InputError(path, "XML that declares entities is refused") from None
    except ParseError as error:
        raise InputError(path, f"not valid XML: {str(error).partition(': line')[0]}", error.position[0]) from None
    except (ValueError, LookupError) as error:
        raise InputError(path, f"{error}; save it as UTF-8") from None


def line_of(element: "Element") -> int:
    return int(element.attrib[" line"])


def text_of(element: "Element", path: str) -> str:
    return (element.findtext(path) or "").strip()


def read_yaml(path: Path) -> Any:
    """Every value as text, so that a class named `no` or `1` stays one."""
    import yaml

    text = read_text(path, MAX_SETTINGS_BYTES)
    # PyYAML takes seconds to reach Python's own limit.
    if max(accumulate(1 if mark in "[{" else -1 for mark in re.findall(r"[][{}]", text)), default=0) > MAX_DEPTH:
        raise InputError(path, "the YAML is nested too deeply")
    try:
        return yaml.load(text, yaml.BaseLoader)
    except RecursionError:
        raise InputError(path, "the YAML is nested too deeply") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two for an escape beyond Unicode
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise InputError(path, f"not valid YAML: {cause}", mark and mark.line + 1) from None
