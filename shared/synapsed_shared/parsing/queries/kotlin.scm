[(line_comment) (multiline_comment)] @comment
(annotation) @prefix
(package_header (identifier) @package)
(import_header (identifier) @import.module (wildcard_import) @import.star)
(import_header (identifier) @import.module (import_alias (_) @import.alias))
((import_header (identifier) @import.module @import.last) @_import
  (#not-match? @_import "^[^\\n/]*(\\*| as )"))

; A companion object is no symbol, so that its members are the class's.
(class_declaration "interface" (type_identifier) @name (class_body)? @body) @definition.interface
(class_declaration (type_identifier) @name (enum_class_body) @body) @definition.enum
(class_declaration (type_identifier) @name (class_body)? @body) @definition.class
(object_declaration (type_identifier) @name (class_body)? @body) @definition.class
(type_alias (type_identifier) @name [(user_type) (nullable_type)]? @type) @definition.type
(function_declaration
  receiver: (receiver_type (_) @owner .)?
  (simple_identifier) @name
  (function_value_parameters) @parameters
  [(user_type) (nullable_type)]? @type
  (function_body)? @body) @definition.function
(secondary_constructor "constructor" @name "{"? @body) @definition.method @unbound
(property_declaration
  (variable_declaration (simple_identifier) @name [(user_type) (nullable_type)]? @type)
  (getter) @body) @definition.function @property
(property_declaration (variable_declaration (simple_identifier) @name [(user_type) (nullable_type)]? @type) "=" . (_) @value)
  @definition.variable
(property_declaration (variable_declaration (simple_identifier) @name [(user_type) (nullable_type)]? @type))
  @definition.variable
(class_parameter (binding_pattern_kind) (simple_identifier) @member [(user_type) (nullable_type)]? @type)
(class_declaration (type_identifier) @type (enum_class_body (enum_entry (simple_identifier) @member)))
(class_declaration (delegation_specifier [(user_type) @base (_ . (user_type) @base)]))
(object_declaration (delegation_specifier [(user_type) @base (_ . (user_type) @base)]))
(object_literal . (delegation_specifier [(user_type) @extends (_ . (user_type) @extends)]) (class_body) @scope.class)
(enum_entry (class_body) @scope.class)

[(control_structure_body) (for_statement) (catch_block) (when_expression) (anonymous_initializer)] @scope
[(lambda_literal) (anonymous_function) (getter) (setter)] @scope.closure
(type_parameter (type_identifier) @local (user_type)? @type)
(parameter (simple_identifier) @local [(user_type) (nullable_type)]? @type)
(class_parameter (simple_identifier) @local [(user_type) (nullable_type)]? @type)
(catch_block (simple_identifier) @local (user_type) @type)
(for_statement (variable_declaration (simple_identifier) @local) . (_) @each)
(variable_declaration (simple_identifier) @local [(user_type) (nullable_type)]? @type)

(call_expression . [(simple_identifier) (navigation_expression)] @call (call_suffix) @arguments)
(constructor_invocation (user_type) @call)
(infix_expression . (_) @receiver . (simple_identifier) @call . (_) .)
[(user_type) (callable_reference) (interpolated_identifier)] @reference
(navigation_expression . [(simple_identifier) (navigation_expression)] @reference)
(value_argument [(simple_identifier) (navigation_expression)] @reference .)
(property_declaration [(simple_identifier) (navigation_expression)] @reference)
(assignment [(simple_identifier) (navigation_expression)] @reference)
(statements [(simple_identifier) (navigation_expression)] @reference)
(function_body [(simple_identifier) (navigation_expression)] @reference)
(jump_expression [(simple_identifier) (navigation_expression)] @reference)
(if_expression [(simple_identifier) (navigation_expression)] @reference)
(when_condition [(simple_identifier) (navigation_expression)] @reference)
(elvis_expression [(simple_identifier) (navigation_expression)] @reference)
(equality_expression [(simple_identifier) (navigation_expression)] @reference)
(comparison_expression [(simple_identifier) (navigation_expression)] @reference)
(additive_expression [(simple_identifier) (navigation_expression)] @reference)
(multiplicative_expression [(simple_identifier) (navigation_expression)] @reference)
(conjunction_expression [(simple_identifier) (navigation_expression)] @reference)
(disjunction_expression [(simple_identifier) (navigation_expression)] @reference)
