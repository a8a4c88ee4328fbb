[(comment) (documentation_comment)] @comment
(attribute_list) @prefix
(namespace_declaration name: (_) @package)
(file_scoped_namespace_declaration name: (_) @package)
(using_directive !name [(identifier) (qualified_name)] @import.module @import.star)
(using_directive name: (_) @import.alias . (_) @import.module)

(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(struct_declaration name: (_) @name) @definition.struct
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(delegate_declaration name: (_) @name) @definition.type
(method_declaration
  returns: (_) @type
  name: (_) @name
  parameters: (parameter_list . (parameter (modifier) @_this))
  (#eq? @_this "this")) @definition.method @extension
(method_declaration returns: (_) @type name: (_) @name parameters: (_) @parameters) @definition.method
(local_function_statement type: (_) @type name: (_) @name) @definition.function @closure
(constructor_declaration name: (_) @name parameters: (_) @parameters) @definition.method @unbound
(destructor_declaration name: (_) @name) @definition.method @unbound
(operator_declaration operator: _ @name) @definition.method @unbound
(conversion_operator_declaration type: (_) @name) @definition.method @unbound
(indexer_declaration "this" @name [(accessor_list) (arrow_expression_clause)] @body)
  @definition.method @unbound
(property_declaration
  type: (_) @type
  name: (_) @name
  [(accessor_list) (arrow_expression_clause)] @body) @definition.method @property
(field_declaration
  (modifier) @_const
  (variable_declaration type: (_) @type . (variable_declarator name: (_) @name))
  (#eq? @_const "const")) @definition.constant
(field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @member)))
(event_field_declaration (variable_declaration (variable_declarator name: (_) @member)))
(enum_declaration name: (_) @type body: (_ (enum_member_declaration name: (_) @member)))
(record_declaration (parameter_list (parameter type: (_) @type name: (_) @member)))
(base_list [(identifier) (generic_name) (qualified_name) (primary_constructor_base_type)] @base)

[(block) (for_statement) (foreach_statement) (catch_clause) (using_statement) (switch_expression_arm)] @scope
[(lambda_expression) (anonymous_method_expression)] @scope.closure
(type_parameter name: (_) @local)
(parameter type: (_)? @type name: (_) @local)
(parameter_list type: (_) @type name: (_) @local)
(implicit_parameter) @local
(variable_declaration type: (implicit_type) (variable_declarator name: (_) @local (_) @value))
(variable_declaration type: (_) @type (variable_declarator name: (_) @local))
(foreach_statement type: (implicit_type) left: (identifier) @local right: (_) @each)
(foreach_statement type: (_) @type left: (identifier) @local)
(catch_declaration type: (_) @type name: (_) @local)
(declaration_pattern type: (_) @type name: (_) @local)
(declaration_expression type: (_) @type name: (_) @local)
(parenthesized_variable_designation name: (_) @local)

(invocation_expression function: (_) @call arguments: (_) @arguments)
(object_creation_expression type: (_) @call arguments: (_)? @arguments)
(constructor_initializer ["base" "this"] @call (argument_list) @arguments)
(variable_declaration
  type: (_) @call
  (variable_declarator (implicit_object_creation_expression (argument_list) @arguments)))
(parameter type: [(identifier) (generic_name) (qualified_name)] @reference)
(variable_declaration type: [(identifier) (generic_name) (qualified_name)] @reference)
(property_declaration type: [(identifier) (generic_name) (qualified_name)] @reference)
(nullable_type type: [(identifier) (generic_name) (qualified_name)] @reference)
(array_type type: [(identifier) (generic_name) (qualified_name)] @reference)
(cast_expression type: [(identifier) (generic_name) (qualified_name)] @reference)
(typeof_expression type: [(identifier) (generic_name) (qualified_name)] @reference)
(declaration_pattern type: [(identifier) (generic_name) (qualified_name)] @reference)
(catch_declaration type: [(identifier) (generic_name) (qualified_name)] @reference)
(method_declaration returns: [(identifier) (generic_name) (qualified_name)] @reference)
(type_argument_list (_) @reference)
(member_access_expression expression: [(identifier) (member_access_expression)] @reference)
(argument [(identifier) (member_access_expression)] @reference .)
(variable_declarator name: (_) [(identifier) (member_access_expression)] @reference)
(assignment_expression [(identifier) (member_access_expression)] @reference)
(binary_expression [(identifier) (member_access_expression)] @reference)
(prefix_unary_expression [(identifier) (member_access_expression)] @reference)
(conditional_expression [(identifier) (member_access_expression)] @reference)
(as_expression [(identifier) (member_access_expression)] @reference)
(constant_pattern [(identifier) (member_access_expression)] @reference)
(interpolation [(identifier) (member_access_expression)] @reference)
(arrow_expression_clause [(identifier) (member_access_expression)] @reference)
(if_statement [(identifier) (member_access_expression)] @reference)
(switch_statement [(identifier) (member_access_expression)] @reference)
(return_statement [(identifier) (member_access_expression)] @reference)
