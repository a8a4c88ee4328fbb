; Read for C++ too. `(_ ...)` around a declarator stands for a `*`, `&` or `[]`.
(comment) @comment
(preproc_include path: (_) @import.module @import.star)
((function_definition (storage_class_specifier) @_static) @private (#eq? @_static "static"))
((declaration (storage_class_specifier) @_static) @private (#eq? @_static "static"))
; Prototypes and `extern` variables are no symbols, but they prove that another file's is meant.
(declaration
  declarator: [
    (function_declarator declarator: (identifier) @export)
    (_ (function_declarator declarator: (identifier) @export))
    (pointer_declarator (pointer_declarator (function_declarator declarator: (identifier) @export)))
  ])
(declaration
  (storage_class_specifier) @_extern
  declarator: [(identifier) @export (_ declarator: (identifier) @export)]
  (#eq? @_extern "extern"))

; A loop macro, such as `list_for_each(item, list) { ... }`, parses as a function with no type.
(compound_statement
  (function_definition !type declarator: (function_declarator declarator: (identifier) @local)))
(function_definition
  type: (_)? @type
  declarator: [
    (function_declarator declarator: (identifier) @name parameters: (_) @parameters)
    (_ (function_declarator declarator: (identifier) @name parameters: (_) @parameters))
    (pointer_declarator (pointer_declarator (function_declarator declarator: (identifier) @name)))
    (function_declarator declarator: (parenthesized_declarator (identifier) @name))
    (function_declarator
      (parenthesized_declarator (pointer_declarator (function_declarator (identifier) @name))))
  ]
  (#not-match? @name "^(TYPED_)?TEST(_[FP])?$")) @definition.function
(preproc_function_def name: (_) @name value: (_)? @body) @definition.macro
(preproc_def name: (_) @name value: (_)) @definition.constant
(struct_specifier name: (type_identifier) @name body: (_)) @definition.struct
(union_specifier name: (type_identifier) @name body: (_)) @definition.struct
(enum_specifier name: (type_identifier) @name body: (_)) @definition.enum
(type_definition
  type: [(struct_specifier !name body: (_) @body) (union_specifier !name body: (_) @body)]
  . declarator: (type_identifier) @name) @definition.struct
(type_definition type: (enum_specifier !name body: (_) @body) . declarator: (type_identifier) @name)
  @definition.enum
(type_definition
  type: (_ name: (type_identifier) @_tag) @type
  declarator: (type_identifier) @name @definition.type
  (#not-eq? @_tag @name))
(type_definition
  type: [(type_identifier) (primitive_type) (sized_type_specifier)] @type
  declarator: [(type_identifier) @name (_ declarator: (type_identifier) @name)]) @definition.type
(type_definition
  declarator: [
    (function_declarator (parenthesized_declarator (pointer_declarator (type_identifier) @name)))
    (pointer_declarator
      (function_declarator (parenthesized_declarator (pointer_declarator (type_identifier) @name))))
  ]) @definition.type
(enumerator name: (_) @member)
(field_declaration
  type: (_) @type
  declarator: [(field_identifier) @member (pointer_declarator (field_identifier) @member)])

[(compound_statement) (for_statement)] @scope
; The parameters of a prototype are seen by nothing.
(declaration declarator: [(function_declarator) (_ (function_declarator))] @scope)
(field_declaration declarator: [(function_declarator) (_ (function_declarator))] @scope)
(type_definition declarator: [(function_declarator) (_ (function_declarator))] @scope)
(parameter_declaration
  type: (_) @type
  declarator: [
    (identifier) @local
    (_ (identifier) @local)
    (pointer_declarator (_ (identifier) @local))
    (function_declarator (parenthesized_declarator (pointer_declarator (identifier) @local)))
  ])
(declaration
  type: (_ !body) @type
  declarator: (init_declarator
    declarator: [
      (identifier) @name
      (_ . (identifier) @name)
      (pointer_declarator [(identifier) @name (_ declarator: (identifier) @name)])
      (function_declarator (parenthesized_declarator (pointer_declarator (identifier) @name)))
    ]
    value: (_) @value @body)) @definition.variable
((declaration
  type: (_ !body) @type
  declarator: [
    (identifier) @name
    (pointer_declarator (identifier) @name)
    (array_declarator declarator: (identifier) @name)
    (function_declarator (parenthesized_declarator (pointer_declarator (identifier) @name)))
  ]) @definition.variable
  (#not-match? @definition.variable "^extern\\b"))

(call_expression function: (_) @call arguments: (_) @arguments)
(type_identifier) @reference
(argument_list (identifier) @reference)
(initializer_list (identifier) @reference)
(initializer_pair value: (identifier) @reference)
(init_declarator value: (identifier) @reference)
(assignment_expression (identifier) @reference)
(binary_expression (identifier) @reference)
(unary_expression (identifier) @reference)
(pointer_expression (identifier) @reference)
(cast_expression value: (identifier) @reference)
(conditional_expression (identifier) @reference)
(subscript_expression (identifier) @reference)
(array_declarator size: (identifier) @reference)
(case_statement value: (identifier) @reference)
(return_statement (identifier) @reference)
