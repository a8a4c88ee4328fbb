(comment) @comment
(attribute_list) @prefix
(namespace_definition name: (_) @package)
(namespace_use_declaration (namespace_use_clause . (_) @import.module @import.last .))
(namespace_use_declaration (namespace_use_clause . (_) @import.module alias: (_) @import.alias))
(namespace_use_declaration
  (namespace_name) @import.module
  body: (_ (namespace_use_clause . (name) @import.name alias: (_)? @import.alias)))
(require_expression [(_ . (string_content) @import.module .) (_ (_ . (string_content) @import.module .) .)])
(require_once_expression [(_ . (string_content) @import.module .) (_ (_ . (string_content) @import.module .) .)])
(include_expression [(_ . (string_content) @import.module .) (_ (_ . (string_content) @import.module .) .)])
(include_once_expression [(_ . (string_content) @import.module .) (_ (_ . (string_content) @import.module .) .)])

(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(trait_declaration name: (_) @name) @definition.trait
(enum_declaration name: (_) @name) @definition.enum
(function_definition name: (_) @name return_type: (_)? @type) @definition.function
(method_declaration name: (_) @name return_type: (_)? @type) @definition.method
(const_declaration . (_)? . (const_element . (name) @name) .) @definition.constant
(const_element . (name) @name) @definition.constant
(function_call_expression
  function: (name) @_define
  arguments: (arguments . (argument (_ . (string_content) @name .)))
  (#eq? @_define "define")) @definition.constant
(enum_declaration name: (_) @type body: (_ (enum_case name: (_) @member)))
(property_declaration type: (_) @type (property_element name: (variable_name (name) @member)))
(property_promotion_parameter type: (_) @type name: (variable_name (name) @field))
(assignment_expression
  left: (member_access_expression object: (variable_name) @object name: (name) @field)
  right: (_) @value)
(base_clause (_) @base)
(class_interface_clause (_) @base)
(use_declaration [(name) (qualified_name)] @base.first)
(anonymous_class (base_clause (_) @extends)? body: (_) @scope.class)

[(anonymous_function) (arrow_function)] @scope.closure
(simple_parameter type: (_)? @type name: (_) @local)
(property_promotion_parameter type: (_)? @type name: (_) @local)
(variadic_parameter name: (_) @local)
(assignment_expression left: (variable_name) @local right: (_) @value)
(catch_clause type: (_) @type name: (_) @local)
(foreach_statement "as" . [(variable_name) @local (_ (variable_name) @local)])
(list_literal (variable_name) @local)

(function_call_expression function: [(name) (qualified_name)] @call)
(member_call_expression object: (_) @receiver name: (name) @call)
(nullsafe_member_call_expression object: (_) @receiver name: (name) @call)
(scoped_call_expression scope: (_) @receiver name: (name) @call)
(object_creation_expression . [(name) (qualified_name)] @call)
(named_type (_) @reference)
(attribute . (_) @reference)
(class_constant_access_expression) @reference
(class_constant_access_expression . [(name) (qualified_name)] @reference)
(binary_expression [(name) (qualified_name)] @reference)
(argument (name) @reference .)
(return_statement (name) @reference)
(assignment_expression right: (name) @reference)
