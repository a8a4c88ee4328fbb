(comment) @comment
(package_clause (package_identifier) @package)
(import_spec !name path: (_) @import.module @import.last)
(import_spec name: (package_identifier) @import.alias path: (_) @import.module)
(import_spec name: (dot) @import.star path: (_) @import.module)
(import_spec name: (blank_identifier) path: (_) @import.module)

(function_declaration name: (_) @name result: (_)? @type) @definition.function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name
  result: (_)? @type) @definition.method
(function_declaration result: (parameter_list . (_) . (_) @type @return.second))
(method_declaration result: (parameter_list . (_) . (_) @type @return.second))
(method_elem name: (_) @name result: (_)? @type) @definition.method
(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @definition.struct
(type_spec name: (_) @name type: (interface_type "{" @body)) @definition.interface
(type_spec name: (_) @name type: (_) @type) @definition.type
(type_alias name: (_) @name type: (_) @type) @definition.type
(const_spec . name: (identifier) @name type: (_)? @type) @definition.constant
(var_spec . name: (identifier) @name type: (_)? @type value: (expression_list . (_) @value)?)
  @definition.variable
(const_spec (identifier) @name @definition.constant)
(var_spec name: (identifier) @name @definition.variable type: (_)? @type)

(field_declaration name: (_) @member type: (_) @type)
(field_declaration !name type: (_) @base)
(field_declaration !name type: [(type_identifier) @member (qualified_type name: (_) @member)] @type)
(interface_type (type_elem . [(type_identifier) (qualified_type)] @base .))

[
  (block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
  (expression_case) (type_case) (communication_case) (default_case)
] @scope
[(func_literal) (function_type)] @scope.closure
(struct_type) @scope.object
(parameter_declaration name: (_) @local type: (_) @type)
(variadic_parameter_declaration name: (_) @local)
(type_parameter_declaration name: (_) @local type: (_) @type)
(short_var_declaration
  left: (expression_list . (identifier) @local)
  right: (expression_list . (_) @value))
(short_var_declaration
  left: (expression_list . (_) . (identifier) @local)
  right: (expression_list . (call_expression function: (_) @callee.second) .))
(short_var_declaration left: (expression_list (identifier) @local))
(range_clause left: (expression_list (_) . (identifier) @local) right: (_) @each)
(range_clause left: (expression_list (identifier) @local))
(receive_statement left: (expression_list (identifier) @local))
(type_switch_statement alias: (expression_list (identifier) @local))

(call_expression function: (_) @call arguments: (_) @arguments)
(type_conversion_expression type: (generic_type) @call)
[(type_identifier) (qualified_type)] @reference
(argument_list [(identifier) (selector_expression)] @reference)
(expression_list [(identifier) (selector_expression)] @reference)
(binary_expression [(identifier) (selector_expression)] @reference)
(unary_expression [(identifier) (selector_expression)] @reference)
(index_expression [(identifier) (selector_expression)] @reference)
(range_clause right: [(identifier) (selector_expression)] @reference)
(if_statement condition: [(identifier) (selector_expression)] @reference)
(keyed_element value: (literal_element [(identifier) (selector_expression)] @reference))
(literal_value (literal_element [(identifier) (selector_expression)] @reference))
