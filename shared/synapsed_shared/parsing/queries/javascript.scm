; Read after ecmascript.scm.
(class_heritage (_) @base)
(field_definition
  property: (_) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @definition.method
(field_definition property: (_) @member value: (_)? @value)
(lexical_declaration
  "const"
  (variable_declarator name: (identifier) @name value: (_) @value) @definition.constant)
(variable_declaration
  (variable_declarator name: (identifier) @name value: (_)? @value) @definition.variable) @hoisted
(variable_declarator name: (identifier) @name value: (_)? @value) @definition.variable
(call_expression
  function: (_) @callee.0
  arguments: (arguments . (arrow_function parameters: (formal_parameters . (identifier) @local))))
(formal_parameters (identifier) @local)

; Last, so that the patterns that know its value win.
(shorthand_property_identifier_pattern) @local
