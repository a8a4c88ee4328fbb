[(line_comment) (block_comment)] @comment
[(annotation) (marker_annotation)] @prefix
(package_declaration [(identifier) (scoped_identifier)] @package)
(import_declaration (scoped_identifier) @import.module @import.last .)
(import_declaration [(identifier) (scoped_identifier)] @import.module (asterisk) @import.star)

(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(annotation_type_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(method_declaration type: (_) @type name: (_) @name parameters: (_) @parameters) @definition.method
(constructor_declaration name: (_) @name parameters: (_) @parameters) @definition.method @unbound
(field_declaration
  (modifiers "static" "final")
  type: (_) @type
  . declarator: (variable_declarator name: (_) @name)) @definition.constant
(constant_declaration type: (_) @type . declarator: (variable_declarator name: (_) @name))
  @definition.constant
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @member))
(enum_declaration name: (_) @type body: (enum_body (enum_constant name: (_) @member)))
(record_declaration parameters: (formal_parameters (formal_parameter type: (_) @type name: (_) @member)))
(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))
(object_creation_expression type: (_) @extends (class_body) @scope.class)
(enum_constant body: (class_body) @scope.class)

; Under `!` or `||`, a pattern's names may hold after the `if` instead.
(if_statement
  condition: (parenthesized_expression [(instanceof_expression) (binary_expression operator: "&&")])
  alternative: (_) @scope.outer)
(if_statement
  condition: (parenthesized_expression [(instanceof_expression) (binary_expression operator: "&&")])) @scope
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement)] @scope
(switch_rule) @scope
(lambda_expression) @scope.closure
(type_parameter (type_identifier) @local (type_bound)? @type)
(formal_parameter type: (_) @type name: (_) @local)
(spread_parameter (variable_declarator name: (_) @local))
(catch_formal_parameter (catch_type) @type name: (_) @local)
(method_invocation
  object: (_) @each
  name: (_) @_method
  arguments: (argument_list . (lambda_expression parameters: (identifier) @local))
  (#any-of? @_method "forEach" "map" "flatMap" "filter" "anyMatch" "removeIf" "ifPresent"))
(lambda_expression parameters: (identifier) @local)
(inferred_parameters (identifier) @local)
(local_variable_declaration
  type: (_) @_var
  declarator: (variable_declarator name: (_) @local value: (_) @value)
  (#eq? @_var "var"))
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @local))
(enhanced_for_statement type: (_) @_var name: (_) @local value: (_) @each (#eq? @_var "var"))
(enhanced_for_statement type: (_) @type name: (_) @local)
(resource type: (_) @type name: (_) @local)
(type_pattern (_) @type . (identifier) @local)
(record_pattern_component (_) @type . (identifier) @local)
(instanceof_expression right: (_) @type name: (_) @local)

(method_invocation object: (_)? @receiver name: (_) @call arguments: (_) @arguments)
(object_creation_expression type: (_) @call arguments: (_) @arguments)
(explicit_constructor_invocation constructor: (_) @call arguments: (_) @arguments)
[(type_identifier) (scoped_type_identifier) (method_reference)] @reference
(marker_annotation name: (_) @reference)
(annotation name: (_) @reference)
(argument_list [(identifier) (field_access)] @reference)
(binary_expression [(identifier) (field_access)] @reference)
(unary_expression [(identifier) (field_access)] @reference)
(ternary_expression [(identifier) (field_access)] @reference)
(array_access [(identifier) (field_access)] @reference)
(array_initializer [(identifier) (field_access)] @reference)
(return_statement [(identifier) (field_access)] @reference)
(switch_label [(identifier) (field_access)] @reference)
(variable_declarator value: [(identifier) (field_access)] @reference)
(assignment_expression right: [(identifier) (field_access)] @reference)
