; What C++ adds to c.scm.
(template_declaration "template" @prefix)
(template_declaration [(template_parameter_list) (requires_clause)] @prefix)
(using_declaration "namespace" [(identifier) (qualified_identifier)] @import.path @import.star)
(namespace_definition !name) @private

(namespace_definition name: (_) @name) @definition.module @reopens
(class_specifier
  name: [(type_identifier) @name (template_type name: (_) @name) (qualified_identifier) @name]
  body: (_)) @definition.class
(struct_specifier
  name: [(template_type name: (_) @name) (qualified_identifier) @name]
  body: (_)) @definition.struct
(base_class_clause [(type_identifier) (template_type) (qualified_identifier)] @base)
(alias_declaration name: (_) @name type: (_) @type) @definition.type
(type_definition type: [(qualified_identifier) (template_type)] @type declarator: (type_identifier) @name)
  @definition.type
(concept_definition name: (_) @name) @definition.interface

; GoogleTest's `TEST(Suite, Name)`.
(function_definition
  !type
  declarator: (function_declarator
    declarator: (identifier) @_macro
    parameters: (parameter_list
      (parameter_declaration type: (_) @owner)
      (parameter_declaration type: (_) @name)))
  (#match? @_macro "^(TYPED_)?TEST(_[FP])?$")) @definition.function
(field_declaration_list
  (function_definition
    !type
    declarator: (function_declarator declarator: (identifier) @name parameters: (_) @parameters))
  @definition.method @unbound)
(function_definition
  type: (_)? @type
  declarator: [
    (function_declarator
      declarator: [
        (field_identifier) @name
        (operator_name) @name
        (destructor_name) @name
        (template_function name: (_) @name)
        (qualified_identifier
          scope: (_) @owner
          name: [(identifier) (operator_name) (destructor_name)] @name)
        (qualified_identifier
          name: (qualified_identifier
            scope: (_) @owner
            name: [(identifier) (operator_name) (destructor_name)] @name))
      ]
      parameters: (_) @parameters)
    (_
      (function_declarator
        declarator: [
          (field_identifier) @name
          (operator_name) @name
          (qualified_identifier scope: (_) @owner name: [(identifier) (operator_name)] @name)
          (qualified_identifier name: (qualified_identifier scope: (_) @owner name: (identifier) @name))
        ]
        parameters: (_) @parameters))
    (operator_cast type: (_) @name)
  ]) @definition.function
; A pure virtual method has no other definition.
(field_declaration
  type: (_) @type
  declarator: [
    (function_declarator declarator: (field_identifier) @name parameters: (_) @parameters)
    (_ (function_declarator declarator: (field_identifier) @name parameters: (_) @parameters))
  ]
  default_value: (_)) @definition.method
(function_definition (function_declarator (trailing_return_type) @return.type))
(field_declaration type: (_) @type declarator: (reference_declarator (field_identifier) @member))

[(for_range_loop) (catch_clause)] @scope
(lambda_expression) @scope.closure
(optional_parameter_declaration
  type: (_) @type
  declarator: [(identifier) @local (_ (identifier) @local)])
(variadic_declarator (identifier) @local)
(structured_binding_declarator (identifier) @local)
(for_range_loop type: (_) @type declarator: [(identifier) @local (_ (identifier) @local)] right: (_) @_items
  (#not-eq? @type "auto"))
(for_range_loop declarator: [(identifier) @local (_ (identifier) @local)] right: (_) @each)
(declaration type: (_) @type declarator: (identifier) @local value: (_) @value)
; In a function, `Lock guard(mutex);` is a variable, though it reads as a prototype.
(compound_statement
  (declaration
    type: [(type_identifier) (qualified_identifier) (template_type)] @type
    declarator: (function_declarator declarator: (identifier) @local)))

(new_expression type: (_) @call arguments: (_)? @arguments)
(compound_literal_expression type: [(type_identifier) (qualified_identifier) (template_type)] @call)
(declaration
  type: [(type_identifier) (qualified_identifier) (template_type)] @call
  declarator: (init_declarator value: (argument_list) @arguments))
(argument_list (qualified_identifier) @reference)
(binary_expression (qualified_identifier) @reference)
(parameter_declaration type: (qualified_identifier) @reference)
(declaration type: (qualified_identifier) @reference)
(field_declaration type: (qualified_identifier) @reference)
