"""Evaluating a file's outline into the facts that the call graph is built from."""

from tree_sitter import Node

from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import FOREIGN, NULL, UNKNOWN, Uses, encode_facts, merge
from synapsed_shared.parsing.matches import Matches, one
from synapsed_shared.parsing.outline import Outline
from synapsed_shared.parsing.reader import Reader
from synapsed_shared.parsing.scopes import Binding, Scope
from synapsed_shared.parsing.shapes import NAME, text_of

_AN_INSTANCE = facts.SEPARATOR + facts.INSTANCE
_UNINFORMATIVE = (UNKNOWN, FOREIGN, NULL)


def summarize(outline: Outline, matches: Matches, source: bytes) -> bytes:
    reader = Reader(outline)
    _place_assignments(outline, reader)
    _doubt_updated(outline, reader)
    _place_members(outline, reader)
    uses = Uses(lines=outline.name_lines)
    for binding, line in outline.imports:
        uses.imports.setdefault(reader.bound(binding), [-1, line])
    _read_calls(outline, reader, matches, uses)
    _read_references(outline, reader, matches.references, source, uses)
    _read_declarations(outline, reader)
    return encode_facts(outline.declarations, uses)


def _place_assignments(outline: Outline, reader: Reader) -> None:
    """Add each assignment to the variable that it changes."""
    assignments = [(name, binding, binding.scope) for name, binding in outline.assignments]
    for name, scope in dict.fromkeys(outline.outer_names):
        if scope.parent:
            assignments += [(name, each, scope.parent) for each in scope.names.get(name, ())]
    for name, binding, scope in assignments:
        if bindings := reader.lookup(name, binding.start, scope):
            first = bindings[0]
            qualified = (first.chain or "")[1:]
            if outline.declarations.kinds.get(qualified) in facts.VALUE_KINDS:
                outline.values[qualified].append(binding)
            elif not (first.declared and outline.language.separate_fields):
                bindings.append(binding)


def _doubt_updated(outline: Outline, reader: Reader) -> None:
    """After `x += y`, only an annotation proves what `x` is."""
    for name, scope in dict.fromkeys(outline.updated_names):
        bindings = reader.lookup(name, scope.end, scope) or []
        qualified = (bindings[0].chain or "")[1:] if bindings else ""
        if outline.declarations.kinds.get(qualified) in facts.VALUE_KINDS:
            bindings = outline.values[qualified]
        for binding in bindings:
            if binding.value and not binding.type and facts.DOUBT not in binding.steps:
                binding.steps += (facts.DOUBT,)


def _place_members(outline: Outline, reader: Reader) -> None:
    """Give each type the methods and fields that are written outside its body."""
    declarations = outline.declarations
    tables = {table.key: table for table in outline.tables}

    def table_of(key: str) -> Scope:
        if key not in tables:
            tables[key] = Scope("class", 0, outline.top, key=key)
            outline.tables.append(tables[key])
        return tables[key]

    for qualified, scope in outline.attached:
        owner = reader.this(scope)
        if owner[0] == facts.SELF:
            binding = Binding(scope, 0, facts.SYMBOL + qualified, declared=True)
            name = facts.plain_name(qualified)
            # Inside a class, its name means the class and not a constructor.
            if not (outline.language.overloads and name == facts.plain_name(owner[1:])):
                outline.bind_symbol(table_of(owner[1:]), name, binding)
        else:
            declarations.attached[qualified] = owner
            first, _, number = qualified.rpartition("~")
            if number.isdigit() and declarations.attached.get(first) == owner:
                declarations.twins.setdefault(first, []).append(qualified)
    for target, name, binding in outline.fields:
        owner = reader.value(target, binding.scope) if target else reader.this(binding.scope)
        if owner[0] == facts.SELF and facts.SEPARATOR not in owner and owner[1] != "{":
            table_of(owner[1:]).bind(name, binding)


def _read_calls(outline: Outline, reader: Reader, matches: Matches, uses: Uses) -> None:
    scope_at, source_at = outline.scopes.at, outline.sources.at
    for captures in matches.calls:
        callee = captures["call"][0]
        start = callee.start_byte
        receiver = arguments = None
        if len(captures) > 1:
            receiver, arguments = one(captures, "receiver"), one(captures, "arguments")
        if "whole" not in captures:
            chain = reader.call(callee, receiver, arguments, scope_at(start))
        elif (whole := captures["whole"][0]) == callee and reader.is_variable(
            whole, scope_at(start)
        ):
            continue
        else:
            chain = reader.value(whole, scope_at(start))
            if not chain.endswith(facts.CALL):
                continue
        if chain in _UNINFORMATIVE:
            continue
        # The line of the name, which in a long chain of calls is not the first.
        site = (source_at(start), callee.end_point[0] + 1)
        if facts.SEPARATOR in chain:
            uses.calls.setdefault(chain, []).extend(site)
        elif chain[0] == facts.MODULE:
            uses.imports.setdefault(chain, [-1, site[1]])


def _read_references(
    outline: Outline, reader: Reader, nodes: list[Node], source: bytes, uses: Uses
) -> None:
    scope_at, source_at = outline.scopes.at, outline.sources.at
    shapes = outline.language.values
    seen: set[tuple[str, int]] = set()
    for node in nodes:
        start = node.start_byte
        scope = scope_at(start)
        if shapes.get(node.type) is NAME:
            name = text_of(node)
            bindings = reader.lookup(name, start, scope)
            if bindings and not bindings[0].declared and bindings[0].scope is not outline.top:
                continue
            if start in outline.name_starts or _is_qualified(source, start):
                continue
            chain = reader.named(name, start, scope)
        else:
            chain = reader.value(node, scope)
        if chain[0] in _UNINFORMATIVE:
            continue
        user = source_at(start)
        if (chain, user) not in seen:
            seen.add((chain, user))
            uses.references.setdefault(chain, []).extend((user, node.end_point[0] + 1))


def _is_qualified(source: bytes, start: int) -> bool:
    """Whether the name at `start` is the tail of a longer one, and not spread or a range's end."""
    return source.endswith((b".", b"::"), 0, start) and not source.endswith(b"..", 0, start)


def _read_declarations(outline: Outline, reader: Reader) -> None:
    declarations = outline.declarations
    declarations.stars = [reader.bound(binding) for binding in outline.stars]
    declarations.replaceable = {
        chain: (name, star)
        for chain, (name, star) in declarations.replaceable.items()
        if star < len(outline.stars)
    }
    for scope, node in outline.bases:
        if scope.parent is None:
            continue
        base = reader.instance(node, scope.parent).removesuffix(_AN_INSTANCE)
        owner = reader.this(scope)
        if owner[0] == facts.SELF:
            declarations.bases.setdefault(owner[1:], []).append(base)
        elif scope.kind == "extension":
            declarations.conformances.append((owner, base))
    for qualified, bindings in outline.values.items():
        declarations.types[qualified] = reader.merged(bindings)
    for qualified, bindings in outline.returns.items():
        if qualified not in declarations.types:
            declarations.types[qualified] = merge([reader.bound(each) for each in bindings])
    for qualified, position, binding in outline.outputs:
        declarations.outputs.setdefault(qualified, {})[position] = reader.bound(binding)
    declarations.types = {
        qualified: chain
        for qualified, chain in declarations.types.items()
        if chain not in (UNKNOWN, NULL)
    }
    # Evaluating a member can publish another table, which this loop then reaches.
    for table in outline.tables:
        if members := _members_of(table, reader):
            declarations.members[table.key or ""] = members


def _members_of(table: Scope, reader: Reader) -> dict[str, str]:
    members = {}
    for name, bindings in table.names.items():
        if table.kind == "class" and bindings[0].lexical:
            continue
        if len(bindings) > 1 and reader.language.separate_fields:
            fields = [b for b in bindings if not b.declared or _is_module(reader.bound(b))]
            if 0 < len(fields) < len(bindings):
                members[name + facts.FIELD] = reader.merged(fields)
                bindings = [binding for binding in bindings if binding not in fields]
        members[name] = reader.merged(bindings)
    return members


def _is_module(chain: str) -> bool:
    return chain[0] == facts.MODULE and facts.SEPARATOR not in chain
