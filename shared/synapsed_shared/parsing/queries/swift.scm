[(comment) (multiline_comment)] @comment
(modifiers (attribute) @prefix)
(import_declaration (identifier) @import.module @import.star)

(class_declaration declaration_kind: ["class" "actor"] name: (type_identifier) @name) @definition.class
(class_declaration declaration_kind: "struct" name: (type_identifier) @name) @definition.struct
(class_declaration declaration_kind: "enum" name: (type_identifier) @name) @definition.enum
(class_declaration declaration_kind: "extension" name: (user_type) @owner) @scope.extension
(protocol_declaration name: (_) @name) @definition.interface
(typealias_declaration (type_identifier) @name (user_type)? @type) @definition.type
(function_declaration "func" . _ @name) @definition.function @parameters
(protocol_function_declaration "func" . _ @name) @definition.function @parameters
(function_declaration [(user_type) (optional_type) (array_type) (dictionary_type) (opaque_type) (existential_type)] @return.type)
(protocol_function_declaration [(user_type) (optional_type) (array_type) (dictionary_type) (opaque_type) (existential_type)] @return.type)
(init_declaration "init" @name) @definition.method @parameters
(deinit_declaration "deinit" @name) @definition.method @unbound
(subscript_declaration "subscript" @name (computed_property) @body) @definition.method @unbound
(property_declaration
  name: (pattern bound_identifier: (_) @name)
  (type_annotation)? @type
  computed_value: (_) @body) @definition.function @property
(protocol_property_declaration name: (pattern bound_identifier: (_) @name) (type_annotation) @type)
  @definition.function @property
(property_declaration name: (pattern bound_identifier: (_) @name) (type_annotation)? @type value: (_)? @value)
  @definition.variable
(enum_entry name: (simple_identifier) @member)
(inheritance_specifier inherits_from: (_) @base)

[(if_statement) (for_statement) (while_statement) (switch_entry) (do_statement) (catch_block)] @scope
(lambda_literal) @scope.closure
(type_parameter . (type_identifier) @local (user_type)? @type)
(parameter (simple_identifier) @local . ":" [(user_type) (optional_type) (array_type) (dictionary_type) (opaque_type) (existential_type)]? @type)
(lambda_parameter name: (simple_identifier) @local [(user_type) (optional_type) (array_type) (dictionary_type) (opaque_type) (existential_type)]? @type)
(for_statement item: (pattern bound_identifier: (_) @local) collection: (_) @each)
(if_statement bound_identifier: (_) @local . "=" . (_) @value)
(guard_statement bound_identifier: (_) @local . "=" . (_) @value)
(pattern (simple_identifier) @local)

(call_expression . (_) @call (call_suffix . (_) @_suffix) @arguments (#not-match? @_suffix "^\\["))
(constructor_expression constructed_type: (_) @call)
(user_type) @reference
(navigation_expression target: [(simple_identifier) (navigation_expression)] @reference)
(value_argument value: [(simple_identifier) (navigation_expression)] @reference)
(property_declaration value: [(simple_identifier) (navigation_expression)] @reference)
(assignment [(simple_identifier) (navigation_expression)] @reference)
(statements [(simple_identifier) (navigation_expression)] @reference)
(control_transfer_statement [(simple_identifier) (navigation_expression)] @reference)
(if_statement [(simple_identifier) (navigation_expression)] @reference)
(guard_statement [(simple_identifier) (navigation_expression)] @reference)
(equality_expression [(simple_identifier) (navigation_expression)] @reference)
(comparison_expression [(simple_identifier) (navigation_expression)] @reference)
(nil_coalescing_expression [(simple_identifier) (navigation_expression)] @reference)
