"""Templates: the special ids that a model puts around one text or a pair."""

from dataclasses import replace
from typing import Any

from maxmunch.errors import ModelError
from maxmunch.formats.description import Template, TemplatePart
from maxmunch.formats.json_fields import Fields, check_number, flatten

TYPE_ID_LIMIT = 256


def bert_template(cls: int, sep: int) -> Template:
    single = (TemplatePart((cls,)), TemplatePart(0), TemplatePart((sep,)))
    return Template(single, (*single, TemplatePart(1, 1), TemplatePart((sep,), 1)))


def read_template(value: Any) -> Template:
    """The template of a tokenizer.json's post-processor."""
    found = [_template(step) for step in flatten(value, "post-processor", "processors")]
    plain = Template()
    adding = [one for one in found if (one.single, one.pair) != (plain.single, plain.pair)]
    if len(adding) > 1:
        raise ModelError("a Sequence post-processor with several templates is not supported")
    return (adding or found or [plain])[0]


def _template(step: Fields) -> Template:
    match step.kind:
        case "TemplateProcessing":
            return Template(_parts(step, "single", [0]), _parts(step, "pair", [0, 1]))
        case "BertProcessing":
            return bert_template(_named_id(step, "cls"), _named_id(step, "sep"))
        case "RobertaProcessing":
            sep = _named_id(step, "sep")
            single = bert_template(_named_id(step, "cls"), sep).single
            pair = (*single[:2], TemplatePart((sep, sep)), TemplatePart(1), single[2])
            return _trimming(Template(single, pair), step)
        case "ByteLevel":
            return _trimming(Template(), step)
    raise step.unsupported()


def _trimming(template: Template, step: Fields) -> Template:
    return replace(
        template,
        trim_offsets=step.get("trim_offsets", bool, True),
        add_prefix_space=step.get("add_prefix_space", bool, True),
    )


def _named_id(step: Fields, key: str) -> int:
    pair = step.get(key, list)
    if len(pair) != 2:
        raise ModelError(f"{key} of {step.name} must be a token and its id")
    return check_number(pair[1], f"the {key} id of {step.name}")


def _parts(step: Fields, key: str, texts: list[int]) -> tuple[TemplatePart, ...]:
    parts = tuple(_part(step, Fields(item, "template item")) for item in step.get(key, list))
    if sorted(part.content for part in parts if isinstance(part.content, int)) != texts:
        wanted = "A once and B once" if len(texts) == 2 else "A once and no B"
        raise ModelError(f"the {key} template must hold {wanted}")
    return parts


def _part(step: Fields, item: Fields) -> TemplatePart:
    content: tuple[int, ...] | int
    if "Sequence" in item:
        item = item.child("Sequence")
        content = "AB".index(item.choice("id", ("A", "B")))
    elif "SpecialToken" in item:
        item = item.child("SpecialToken")
        content = _ids(step.child("special_tokens").child(item.get("id", str)))
    elif "seq" in item:
        content = "AB".index(item.choice("seq", ("A", "B")))
    else:
        content = _ids(item)
    return TemplatePart(content, item.number("type_id", 0, limit=TYPE_ID_LIMIT))


def _ids(item: Fields) -> tuple[int, ...]:
    return tuple(check_number(id, "a template's id") for id in item.get("ids", list))
