"""The model file: an ONNX graph, its metadata, and a SHA-256 of both in its last 64 bytes."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from dermtriage.runtime.errors import ModelError
from dermtriage.runtime.metadata import FORMAT_VERSION, Metadata

if TYPE_CHECKING:  # Importing onnx is slow, and assessing an image does not need it.
    import onnx

BUNDLED = Path(__file__).with_name("densenet169.onnx")
#: The models that ship with the package, by the names that may stand for their paths.
NAMED = {"bundled": BUNDLED, "int8": BUNDLED.with_name("densenet169-int8.onnx")}
MAX_BYTES = 2**30
DIGEST = 64
#: The number of `metadata_props` in ONNX's `ModelProto`.
PROPERTIES = 14


@dataclass(frozen=True)
class Model:
    content: bytes = field(repr=False)
    metadata: Metadata = field(repr=False)
    path: Path | None = None

    @property
    def id(self) -> str:
        """Changes with any weight or threshold."""
        return self.content[-DIGEST:][:16].decode()

    def proto(self) -> "onnx.ModelProto":
        """A copy of the graph that the caller may change."""
        import onnx

        return onnx.ModelProto.FromString(self.content)


ModelSource = Model | str | os.PathLike[str] | bytes | None


def load_model(source: ModelSource = None) -> Model:
    """Read and check a model, from a path, a name or bytes. With none, the bundled one."""
    if isinstance(source, Model):
        return source
    if isinstance(source, bytes):
        return Model(source, _check(source, "the model"))
    path = BUNDLED if source is None else Path(source)
    if str(path) in NAMED and not os.path.isfile(path):
        path = NAMED[str(path)]
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path}: a model file may be at most {MAX_BYTES >> 30} GB")
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    return Model(content, _check(content, str(path)), path)


def seal(proto: "onnx.ModelProto", metadata: Metadata) -> Model:
    """Give a graph its metadata, in place of any that it has, and the hash."""
    import onnx

    version = max(metadata.format_version, metadata.oldest_format)
    metadata = msgspec.structs.replace(metadata, format_version=version)
    onnx.helper.set_model_props(proto, {"dermtriage": msgspec.json.encode(metadata).decode()})
    # Protocol buffers merge when they are joined, so the hash is an ordinary last property.
    trailer = onnx.ModelProto()
    trailer.metadata_props.add(key="sha256", value="0" * DIGEST)
    body = proto.SerializeToString() + trailer.SerializeToString()[:-DIGEST]
    return Model(body + hashlib.sha256(body).hexdigest().encode(), metadata)


def check_hash(content: bytes, name: str = "the model") -> None:
    if hashlib.sha256(memoryview(content)[:-DIGEST]).hexdigest().encode() != content[-DIGEST:]:
        raise ModelError(f"{name}: damaged or edited: its hash does not match")


def _check(content: bytes, name: str) -> Metadata:
    try:
        entries = [(*_fields(each, 1), *_fields(each, 2)) for each in _fields(content, PROPERTIES)]
        [text] = [entry[1] for entry in entries if len(entry) == 2 and entry[0] == b"dermtriage"]
        document = msgspec.json.decode(text)
        if (version := document["format_version"]) > FORMAT_VERSION:
            raise ModelError(f"{name}: format {version} is newer than this dermtriage; upgrade it")
    except (DecodeError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{name}: damaged, or not a dermtriage model file") from error
    check_hash(content, name)
    try:
        return msgspec.convert(document, Metadata)
    except msgspec.ValidationError as error:
        raise ModelError(f"{name}: bad metadata: {error}") from error


def _fields(message: bytes, number: int) -> list[bytes]:
    """The values of one field of a protocol buffer, read without its schema."""
    fields = UnknownFieldSet(Empty.FromString(message))
    return [each.data for each in fields if each.field_number == number]  # type: ignore[attr-defined]
