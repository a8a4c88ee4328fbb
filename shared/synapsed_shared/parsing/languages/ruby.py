"""Ruby's row of the language table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.reader import Reader
    from synapsed_shared.parsing.scopes import Scope


class Send(s.Shape, frozen=True):
    """`receiver.method`, where `new` makes an instance and assigning calls `method=`."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        receiver, name = s.child(node, "receiver"), s.text_of(s.child(node, "method")) or "call"
        if receiver is None:
            return _call_on_self(name, reader, scope)
        owner = reader.value(receiver, scope)
        if name == "class":
            return facts.extend(owner, facts.CLASS_OF)
        if owner == facts.UNKNOWN and receiver.type == "identifier" and name != "new":
            # The name of a variable is a hint at its type.
            owner = facts.extend(owner, s.text_of(receiver))
        if node.parent and node.parent.type == "assignment" and s.child(node.parent, 0) == node:
            name += "="
        return facts.extend(owner if name == "new" else facts.extend(owner, name), facts.CALL)


class Bare(s.Shape, frozen=True):
    """A lower-case name, which is a call unless it is a variable."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        if reader.is_variable(node, scope):
            return reader.named(s.text_of(node), node.start_byte, scope)
        return _call_on_self(s.text_of(node), reader, scope)


class InstanceVariable(s.Shape, frozen=True):
    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        return facts.extend(reader.this(scope), s.text_of(node))


def _call_on_self(name: str, reader: Reader, scope: Scope) -> str:
    """Unlike a constant, a method is not looked for in the classes around its own."""
    this = reader.this(scope)
    if name == "new":
        return facts.extend(facts.extend(this, facts.CLASS_OF), facts.CALL)
    root = facts.WITHIN + this[1:] if this[0] == facts.SELF else facts.FREE
    return facts.extend(facts.extend(root, name), facts.CALL)


_LITERALS = words("""
    string integer float true false array hash regex simple_symbol range string_array symbol_array
    heredoc_beginning
""")

RUBY = Language(
    name="ruby",
    extensions=(".rb", ".rake", ".gemspec", ".ru"),
    filenames=("Rakefile", "Gemfile"),
    grammar="ruby",
    queries=("ruby",),
    values={
        "identifier": Bare(),
        "constant": s.NAME,
        "instance_variable": InstanceVariable(),
        "scope_resolution": s.Member("scope", "name"),
        "call": Send(),
        "parenthesized_statements": s.Inner(-1),
        "assignment": s.Inner("right"),
        "element_reference": s.Step("object", facts.INDEX),
        "conditional": s.Either("consequence", "alternative"),
        "self": s.This(),
        "nil": s.NOTHING,
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
    self_names=words("self"),
    implicit_self=True,
    open_owners=True,
    builtin_methods=words("""
        all? any? call class clear close compact concat count delete downcase dup each each_key
        each_pair each_value each_with_index empty? fetch find first flatten flush freeze gsub
        has_key? include? index inject inspect is_a? join key? keys last length map match match?
        merge merge! message name new nil? pop push puts read reject replace respond_to? select send
        shift size slice sort split start_with? strip sub tap to_a to_h to_i to_s to_sym update
        values write
    """),
)
