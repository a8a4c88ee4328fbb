; Rendering a component calls it. Lower-case tags are the host's own elements.
((jsx_opening_element name: (_) @call) (#match? @call "^[A-Z]|\\."))
((jsx_self_closing_element name: (_) @call) (#match? @call "^[A-Z]|\\."))
(jsx_expression [(identifier) (member_expression)] @reference)
