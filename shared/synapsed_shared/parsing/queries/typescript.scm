; Read after ecmascript.scm.
(import_require_clause (identifier) @import.alias source: (_) @import.module)
(export_statement "=" (_) @export.module)

(function_signature name: (_) @name) @definition.function @overload
(method_signature name: (_) @name) @definition.method @overload
(abstract_method_signature name: (_) @name) @definition.method
(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(type_alias_declaration name: (_) @name value: (object_type) @body) @definition.type
(type_alias_declaration name: (_) @name value: (_) @type) @definition.type
(internal_module name: (_) @name) @definition.module
(public_field_definition
  name: (_) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @definition.method
(interface_body
  (property_signature name: (_) @name type: (type_annotation (function_type return_type: (_) @type)))
    @definition.method)
(public_field_definition name: (_) @member type: (_)? @type value: (_)? @value)
(property_signature name: (_) @member type: (_) @type)
(lexical_declaration
  "const"
  (variable_declarator name: (identifier) @name type: (_)? @type value: (_)? @value)
    @definition.constant)
(variable_declaration
  (variable_declarator name: (identifier) @name type: (_)? @type value: (_)? @value)
    @definition.variable) @hoisted
(variable_declarator name: (identifier) @name type: (_)? @type value: (_)? @value)
  @definition.variable
(function_declaration return_type: (_) @return.type)
(function_expression return_type: (_) @return.type)
(arrow_function return_type: (_) @return.type)
(function_signature return_type: (_) @return.type)
(method_definition return_type: (_) @return.type)
(method_signature return_type: (_) @return.type)
(abstract_method_signature return_type: (_) @return.type)

(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
(type_alias_declaration value: (intersection_type (_) @base))

(object_type) @scope.object
[(function_type) (constructor_type) (call_signature) (construct_signature)] @scope.closure
(type_parameter name: (_) @local constraint: (_)? @type)
(required_parameter
  [(accessibility_modifier) "readonly"] @property
  pattern: (identifier) @local
  type: (_)? @type)
(call_expression
  function: (_) @callee.0
  arguments: (arguments . (arrow_function parameters: (formal_parameters
    . (required_parameter pattern: (identifier) @local !type)))))
(formal_parameters . (required_parameter type: (type_annotation (function_type
  parameters: (formal_parameters . (required_parameter type: (_) @type))))) @return.0)
(call_expression
  function: (_) @callee.1
  arguments: (arguments . (arrow_function parameters: (formal_parameters . (_)
    . (required_parameter pattern: (identifier) @local !type)))))
(formal_parameters . (required_parameter type: (type_annotation (function_type
  parameters: (formal_parameters . (_) . (required_parameter type: (_) @type))))) @return.1)
(required_parameter pattern: (identifier) @local type: (_)? @type)
(optional_parameter pattern: (identifier) @local type: (_)? @type)
(required_parameter
  pattern: (object_pattern (shorthand_property_identifier_pattern) @local @key)
  type: (_) @type)

[(type_identifier) (nested_type_identifier)] @reference
(type_query [(identifier) (member_expression)] @reference)
(as_expression [(identifier) (member_expression)] @reference)
(required_parameter value: [(identifier) (member_expression)] @reference)
(public_field_definition value: [(identifier) (member_expression)] @reference)

; Last, so that the patterns that know its value win.
(shorthand_property_identifier_pattern) @local
