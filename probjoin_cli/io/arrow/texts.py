"""The text of Arrow's values: what a key is matched by, and what CSV gets."""

from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from probjoin_cli.core.numerals import duration_text

_TEXT = pa.large_string()


def as_text(array: pa.Array) -> pa.Array:
    """Raises ArrowInvalid for bytes that are not UTF-8, and another of Arrow's errors for a type without a text."""
    if pa.types.is_dictionary(array.type):
        return as_text(array.dictionary).take(array.indices)
    if isinstance(array.type, pa.BaseExtensionType) and array.type.extension_name.startswith("arrow."):
        return as_text(array.storage)
    if isinstance(array.type, pa.BaseExtensionType) and array.type.extension_name.startswith("pandas."):
        return pa.array(
            array.to_pandas().astype(object).map(str, na_action="ignore"), _TEXT, from_pandas=True
        )
    if pa.types.is_duration(array.type):
        lengths = array.cast(pa.duration("us"), safe=False).to_pylist()
        return pa.array([None if each is None else duration_text(each) for each in lengths], _TEXT)
    if array.type == pa.binary(16):
        return pa.array([each and str(UUID(bytes=each)) for each in array.to_pylist()], _TEXT)
    if pa.types.is_floating(array.type):
        return _of_floats(array)
    texts = array.cast(_TEXT)
    texts.validate(full=True)
    return texts


def has_text(array: pa.Array) -> bool:
    """Of its type, so that it is the same for every batch."""
    try:
        as_text(array.slice(0, 0))
    except pa.ArrowException:
        return False
    return array.type not in (pa.binary(), pa.large_binary())


def _of_floats(array: pa.Array) -> pa.Array:
    """A column of ids with gaps arrives as floats, and a long id must not keep its exponent."""
    texts = array.cast(_TEXT)
    if not pc.match_substring_regex(texts, r"e\+|nan").true_count:
        return texts
    wide = array.cast(pa.float64())
    # Only a whole number that an integer can hold comes back as itself.
    integers = wide.cast(pa.int64(), safe=False)
    is_whole, whole = pc.equal(integers.cast(pa.float64(), safe=False), wide), integers.cast(_TEXT)
    return pc.if_else(pc.is_nan(wide), pa.nulls(len(array), _TEXT), pc.if_else(is_whole, whole, texts))
