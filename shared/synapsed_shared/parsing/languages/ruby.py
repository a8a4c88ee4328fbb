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
    """`receiver.method`, where `new` makes an instance."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        receiver, method = s.child(node, "receiver"), s.child(node, "method")
        if receiver and s.text_of(method) == "new":
            return reader.instance(receiver, scope)
        return reader.call(method, receiver, None, scope)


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
        "identifier": s.NAME,
        "constant": s.NAME,
        "instance_variable": s.NAME,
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
    implicit_self=True,
    builtin_methods=words("""
        all? any? call class clear close compact concat count delete downcase dup each each_key
        each_pair each_value each_with_index empty? fetch find first flatten flush freeze gsub
        has_key? include? index inject inspect is_a? join key? keys last length map match match?
        merge merge! message name new nil? pop push puts read reject replace respond_to? select send
        shift size slice sort split start_with? strip sub tap to_a to_h to_i to_s to_sym update
        values write
    """),
)
