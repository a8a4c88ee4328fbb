"""The shapes an expression or a type can have. A language's row gives each node type one."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import msgspec

from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import extend, merge

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.reader import Reader
    from synapsed_shared.parsing.scopes import Scope

# A child: its field name, or its position among the named children (-1 is the last).
# A tuple is a path of them.
Part = str | int | tuple[str | int, ...]

_WORD = re.compile(r"\w+")
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.\w+)*")


def child(node: Node, part: Part | None) -> Node | None:
    if isinstance(part, str):
        return node.child_by_field_name(part)
    if part is None:
        return None
    if isinstance(part, tuple):
        inner = child(node, part[0])
        return child(inner, part[1:]) if inner and part[1:] else inner
    children = parts_of(node)
    return children[part] if -len(children) <= part < len(children) else None


def parts_of(node: Node) -> list[Node]:
    """The named children, less comments."""
    return [each for each in node.named_children if not each.is_extra]


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def name_of(node: Node | None) -> str:
    """A name without its type arguments, or the `template` that C++ can put before it."""
    name = text_of(node).removeprefix("template ").partition("<")[0]
    return "".join(name.split()) or facts.UNKNOWN


def module_chain(node: Node | None) -> str:
    """The chain of the module that `node` names, in quotes or not."""
    return facts.MODULE + " ".join(text_of(node).strip("\"'`").split())


class Shape(msgspec.Struct, frozen=True):
    """Something of which nothing is known. Subclasses know more."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        """The chain for `node` where a value is expected."""
        return facts.UNKNOWN

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        """The chain for a value whose type is `node`."""
        return extend(self.value(node, reader, scope), facts.INSTANCE)


class Name(Shape, frozen=True):
    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.named(text_of(node), node.start_byte, scope)


class Member(Shape, frozen=True):
    """`owner.name`. Without an owner it is the bare name."""

    owner: Part
    name: Part

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.member(child(node, self.owner), child(node, self.name), scope)


class GenericMember(Member, frozen=True):
    """`owner.name<T>`."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        owner = reader.value(child(node, self.owner), scope)
        return extend(owner, name_of(child(node, self.name)))


class Attribute(Member, frozen=True):
    """A member, where `a.b.c` can only be a name and its members. Its text is quicker to read."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        text = text_of(node)
        if not text.replace(".", "_").isidentifier():
            return super().value(node, reader, scope)
        name, _, members = text.partition(".")
        chain = reader.named(name, node.start_byte, scope)
        if chain == facts.UNKNOWN:
            chain = extend(chain, name)
        return extend(chain, members.replace(".", facts.SEPARATOR))


class Call(Shape, frozen=True):
    """`callee(...)`, or `receiver.callee(...)` where the grammar has no node for the pair."""

    callee: Part
    arguments: Part | None = None
    receiver: Part | None = None

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.call(
            child(node, self.callee), child(node, self.receiver), child(node, self.arguments), scope
        )


class Typed(Shape, frozen=True):
    """A value of the type at `part`: `new T()`, `T{...}`."""

    part: Part

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.instance(child(node, self.part), scope)


class Cast(Shape, frozen=True):
    """`operand as type`. Where the type says nothing, the operand may."""

    operand: Part
    type: Part

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        chain = reader.instance(child(node, self.type), scope)
        return reader.value(child(node, self.operand), scope) if chain == facts.UNKNOWN else chain


class Inner(Shape, frozen=True):
    """The same as its child: brackets, pointers, `x!`."""

    part: Part = 0

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.value(child(node, self.part), scope)

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.instance(child(node, self.part), scope)


class Step(Shape, frozen=True):
    """Its child and one step: `x[i]` with INDEX, `await x` with UNWRAP, `T[]` with LIST_OF."""

    part: Part
    step: str

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return extend(reader.value(child(node, self.part), scope), self.step)

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        return extend(reader.instance(child(node, self.part), scope), self.step)


class Either(Shape, frozen=True):
    """One of two children: `a or b`, `c ? a : b`, `A | B`."""

    first: Part = 0
    second: Part = -1

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return merge([reader.value(child(node, p), scope) for p in (self.first, self.second)])

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        return merge([reader.instance(child(node, p), scope) for p in (self.first, self.second)])


class Fixed(Shape, frozen=True):
    """Always the same chain: FOREIGN for literals, NULL for `None`."""

    chain: str

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return self.chain

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        return self.chain


class Builtin(Shape, frozen=True):
    """A built-in type, of which those in `anything` say nothing."""

    anything: frozenset[str]

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        return facts.UNKNOWN if text_of(node) in self.anything else facts.FOREIGN


class This(Shape, frozen=True):
    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.this(scope)


class Super(Shape, frozen=True):
    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return extend(reader.this(scope), facts.SUPER)


class OwnModule(Shape, frozen=True):
    """A module named from where the code stands: `crate`, `super`."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.module(text_of(node), scope)


class Record(Shape, frozen=True):
    """An object literal or an anonymous type, which the query captures as `@scope.object`."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.record(node)


class Definition(Shape, frozen=True):
    """A function or class written as an expression, which may be a symbol."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.defined_by(node)


class TypeOf(Shape, frozen=True):
    """The type of the value at `part`."""

    part: Part = 0

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.value(child(node, self.part), scope)


class Quoted(Shape, frozen=True):
    """A type written in a string."""

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        text = text_of(node).strip("\"'").removesuffix(" | None")
        if not _DOTTED_NAME.fullmatch(text):
            return facts.UNKNOWN
        return extend(reader.path(text.split("."), node.start_byte, scope), facts.INSTANCE)


class Generic(Shape, frozen=True):
    """`base<A, B>`. Without `arguments`, they are the children that follow `base`."""

    base: Part
    arguments: Part | None = None

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return reader.value(child(node, self.base), scope)

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        base = child(node, self.base)
        holder = child(node, self.arguments)
        arguments = parts_of(holder) if holder else parts_of(node)[1:]
        arguments = [each for each in arguments if each.type != "lifetime"]
        name = (_WORD.findall(text_of(base)) or [""])[-1]
        language = reader.language
        if not arguments:
            return reader.instance(base, scope)
        if name in language.wrappers:
            return reader.instance(arguments[0], scope)
        if name in language.shared_pointers:
            return extend(reader.instance(arguments[0], scope), facts.SHARED)
        if name in language.metatypes:
            return reader.instance(arguments[0], scope).removesuffix("\t" + facts.INSTANCE)
        if name.lower() == "tuple" and text_of(arguments[-1]) != "...":
            return _container(facts.UNKNOWN, facts.LIST_OF)
        if name in language.sequences:
            return _container(reader.instance(arguments[0], scope), facts.LIST_OF)
        if name in language.mappings:
            return _container(reader.instance(arguments[-1], scope), facts.MAP_OF)
        if name == "Union":
            return merge([reader.instance(each, scope) for each in arguments])
        return reader.instance(base, scope)


class Dotted(Generic, frozen=True):
    """`a.b.C<D>` as one node, whose children are the names and then the arguments."""

    base: Part = -2
    arguments: Part | None = -1

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        names = [text_of(each) for each in parts_of(node) if each.type != "type_arguments"]
        return reader.path(names, node.start_byte, scope) if names else facts.UNKNOWN

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        if [each.type for each in parts_of(node)][1:] == ["type_arguments"]:
            return Generic.instance(self, node, reader, scope)
        return Shape.instance(self, node, reader, scope)


def _container(item: str, step: str) -> str:
    # Unlike `extend`, this keeps a container of unknown items: its own methods are still foreign.
    return f"{item}\t{step}"


NAME = Name()
LITERAL = Fixed(facts.FOREIGN)
NOTHING = Fixed(facts.NULL)
