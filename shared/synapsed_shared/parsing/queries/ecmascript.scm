; What JavaScript and TypeScript share.
(comment) @comment
(decorator) @prefix

; Imports and exports
(variable_declarator
  name: (identifier) @local
  value: [
    (call_expression function: (identifier) @_require)
    (member_expression object: (call_expression function: (identifier) @_require))
  ] @value
  (#eq? @_require "require"))
(import_statement source: (string) @import.module)
(import_statement (import_clause (identifier) @import.default) source: (_) @import.module)
(import_statement
  (import_clause (namespace_import (identifier) @import.alias))
  source: (_) @import.module)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @import.name alias: (_)? @import.alias)))
  source: (_) @import.module)
(export_statement "*" @import.star source: (_) @import.module)
(export_statement (namespace_export (identifier) @export) source: (_) @import.module)
(export_statement
  (export_clause [
    (export_specifier name: (_) @export @import.name !alias)
    (export_specifier name: (_) @import.name alias: (_) @export)])
  source: (_) @import.module)
(export_statement
  (export_clause [
    (export_specifier name: (_) @export @value !alias)
    (export_specifier name: (_) @value alias: (_) @export)])
  !source)
(export_statement declaration: (_)) @exported
(export_statement "default" [declaration: (_) value: (_)] @export.default)
(export_statement
  value: [(arrow_function body: (_) @body) (function_expression)] @unbound) @definition.function
(export_statement value: (class body: (_) @body) @unbound) @definition.class
(assignment_expression
  left: [(member_expression) (identifier)] @_target
  right: (_) @export.module
  (#any-of? @_target "module.exports" "exports"))
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name) @exported
  right: [(function_expression body: (_) @body) (arrow_function body: (_) @body)]
  (#any-of? @_exports "exports" "module.exports")) @definition.function
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @export)
  right: [(identifier) (member_expression) (call_expression) (new_expression) (object)] @value
  (#any-of? @_exports "exports" "module.exports"))
(assignment_expression
  left: (member_expression) @_target
  right: (function_expression name: (_) @name body: (_) @body)
  (#eq? @_target "module.exports")) @definition.function

; Definitions
(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(class_declaration name: (_) @name) @definition.class
(method_definition "get" @property name: (_) @name) @definition.method
(method_definition
  name: [(property_identifier) (private_property_identifier) (string) (computed_property_name)] @name)
  @definition.method
(pair
  key: [(property_identifier) (string)] @name
  value: [(function_expression body: (_) @body) (arrow_function body: (_) @body) @closure])
  @definition.method
(assignment_expression
  left: (member_expression
    object: (member_expression object: (identifier) @owner property: (_) @_prototype)
    property: (_) @name)
  right: [(function_expression body: (_) @body) (arrow_function body: (_) @body)]
  (#eq? @_prototype "prototype")) @definition.method
(program
  (expression_statement
    (assignment_expression
      left: (member_expression object: (identifier) @owner property: (_) @name)
      right: [(function_expression body: (_) @body) (arrow_function body: (_) @body)])
      @definition.method)
  (#not-match? @owner "^(module|exports)$"))
(variable_declarator
  name: (identifier) @name
  value: [
    (arrow_function body: (_) @body) @closure
    (function_expression body: (_) @body)
    (generator_function body: (_) @body)
  ]) @definition.function
(variable_declarator name: (identifier) @name value: (class body: (_) @body)) @definition.class
(return_statement (_) @return)
(arrow_function body: [(call_expression) (new_expression) (parenthesized_expression)] @return)

; Scopes and locals
[(statement_block) (for_statement) (for_in_statement) (catch_clause)] @scope
(arrow_function) @scope.closure
[(function_expression) (generator_function)] @scope.function
(object) @scope.object
(class) @scope.class
(function_expression name: (identifier) @local)
(call_expression
  function: (_) @callee.0
  arguments: (arguments . (arrow_function parameter: (identifier) @local)))
(arrow_function parameter: (identifier) @local)
(catch_clause parameter: (identifier) @local)
(for_in_statement left: (identifier) @local "of" right: (_) @each)
(for_in_statement left: (identifier) @local)
(variable_declarator
  name: (object_pattern [
    (shorthand_property_identifier_pattern) @local @key
    (pair_pattern key: (property_identifier) @key value: (identifier) @local)])
  value: (_) @value)
(pair_pattern value: (identifier) @local)
(array_pattern (identifier) @local)
(rest_pattern (identifier) @local)
(assignment_pattern left: (identifier) @local)
(assignment_expression left: (identifier) @assign right: (_) @value)
(augmented_assignment_expression left: (identifier) @assign ["||=" "&&=" "??="] right: (_) @value)
(assignment_expression
  left: (member_expression object: (this) @object property: (_) @field)
  right: (_) @value)
(pair
  key: (property_identifier) @member
  value: [(identifier) (member_expression) (new_expression) (call_expression) (object)] @value)
(object (shorthand_property_identifier) @member @value)

; Uses
(call_expression function: (_) @call arguments: (_) @arguments)
(new_expression constructor: (_) @call)
(decorator [(identifier) (member_expression)] @call)
(shorthand_property_identifier) @reference
(arguments [(identifier) (member_expression)] @reference)
(array [(identifier) (member_expression)] @reference)
(pair value: [(identifier) (member_expression)] @reference)
(variable_declarator value: [(identifier) (member_expression)] @reference)
(assignment_expression right: [(identifier) (member_expression)] @reference)
(assignment_pattern right: [(identifier) (member_expression)] @reference)
(binary_expression [(identifier) (member_expression)] @reference)
(unary_expression [(identifier) (member_expression)] @reference)
(ternary_expression [(identifier) (member_expression)] @reference)
(parenthesized_expression [(identifier) (member_expression)] @reference)
(subscript_expression [(identifier) (member_expression)] @reference)
(spread_element [(identifier) (member_expression)] @reference)
(template_substitution [(identifier) (member_expression)] @reference)
(return_statement [(identifier) (member_expression)] @reference)
(switch_case value: [(identifier) (member_expression)] @reference)
(for_in_statement right: [(identifier) (member_expression)] @reference)
(arrow_function body: [(identifier) (member_expression)] @reference)
