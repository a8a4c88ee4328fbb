[(comment) (block_comment)] @comment
(annotation) @prefix
(package_clause name: (_) @package.nested)
(import_declaration path: (identifier) @import.module @import.last @import.dotted .)
(import_declaration path: (identifier) @import.module @import.dotted . (namespace_wildcard) @import.star)
(import_declaration
  path: (identifier) @import.module @import.dotted
  .
  [
    (namespace_selectors (identifier) @import.name)
    (namespace_selectors (namespace_wildcard) @import.star)
    (namespace_selectors (_ name: (_) @import.name alias: (_) @import.alias))
    (as_renamed_identifier name: (_) @import.name alias: (_) @import.alias)
  ])

; A companion object shares its members with its class.
(class_definition name: (_) @name) @definition.class @reopens
(object_definition name: (_) @name) @definition.class @reopens
(package_object name: (_) @name) @definition.class
(trait_definition name: (_) @name) @definition.trait @reopens
(enum_definition name: (_) @name) @definition.enum @reopens
(type_definition name: (_) @name type: (_)? @type) @definition.type
; A method with no parameter list runs when it is named.
(function_definition name: (_) @name !parameters return_type: (_)? @type) @definition.function @property
(function_declaration name: (_) @name !parameters return_type: (_)? @type) @definition.function @property
(function_definition name: (_) @name (parameters) @parameters return_type: (_)? @type)
  @definition.function
(function_declaration name: (_) @name (parameters) @parameters return_type: (_)? @type)
  @definition.function
(function_definition name: (_) @name return_type: (_)? @type) @definition.function
(function_declaration name: (_) @name return_type: (_)? @type) @definition.function
(given_definition name: (_) @name) @definition.class
(val_definition pattern: (identifier) @name type: (_)? @type value: (_) @value) @definition.variable
(var_definition pattern: (identifier) @name type: (_)? @type value: (_) @value) @definition.variable
(val_declaration name: (_) @member type: (_) @type)
(class_parameter name: (_) @member type: (_) @type)
(simple_enum_case name: (_) @member)
(full_enum_case name: (_) @name) @definition.class
(extends_clause [(type_identifier) (generic_type) (stable_type_identifier)] @base)
(instance_expression . (_) @extends (template_body) @scope.class)

[(block) (indented_block) (for_expression) (case_clause)] @scope
(lambda_expression) @scope.closure
(type_parameters name: (_) @local)
(parameter name: (_) @local type: (_) @type)
(binding name: (_) @local type: (_)? @type)
(lambda_expression parameters: (identifier) @local)
(enumerator . (identifier) @local . (_) @each)
(typed_pattern pattern: (identifier) @local type: (_) @type)
(tuple_pattern (identifier) @local)
(case_class_pattern pattern: (identifier) @local)
(case_clause pattern: (identifier) @local (#match? @local "^[a-z]"))

(call_expression function: [(identifier) (field_expression) (generic_function)] @call arguments: (_) @arguments)
(instance_expression . [(type_identifier) (generic_type) (stable_type_identifier)] @call)
(infix_expression left: (_) @receiver operator: (identifier) @call)
[(type_identifier) (stable_type_identifier)] @reference
(field_expression value: [(identifier) (field_expression)] @reference)
(val_definition value: [(identifier) (field_expression)] @reference)
(function_definition body: [(identifier) (field_expression)] @reference)
(case_clause body: [(identifier) (field_expression)] @reference)
(infix_expression left: [(identifier) (field_expression)] @reference)
(infix_expression right: [(identifier) (field_expression)] @reference)
(arguments [(identifier) (field_expression)] @reference)
(block [(identifier) (field_expression)] @reference)
(indented_block [(identifier) (field_expression)] @reference)
(parenthesized_expression [(identifier) (field_expression)] @reference)
(if_expression [(identifier) (field_expression)] @reference)
(match_expression [(identifier) (field_expression)] @reference)
(prefix_expression [(identifier) (field_expression)] @reference)
(return_expression [(identifier) (field_expression)] @reference)
(interpolation [(identifier) (field_expression)] @reference)
