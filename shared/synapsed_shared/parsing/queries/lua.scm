(comment) @comment
(chunk (return_statement (expression_list . (_) @export.module .)))
(function_declaration "local") @private
(variable_declaration) @private

(function_declaration
  name: [
    (identifier) @name
    (dot_index_expression table: (_) @owner field: (_) @name)
    (method_index_expression table: (_) @owner method: (_) @name)
  ]
  parameters: (parameters) . _ @body) @definition.function
(assignment_statement
  (variable_list . [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)] .)
  (expression_list . (function_definition (parameters) . _ @body) .)) @definition.function
(field name: (identifier) @name value: (function_definition (parameters) . _ @body)) @definition.function
(variable_declaration
  (assignment_statement
    (variable_list . (identifier) @local)
    (expression_list . [(function_call) (dot_index_expression)] @value))
  (#match? @value "^require\\b"))
; A short name for something else is no symbol of its own.
(variable_declaration
  (assignment_statement
    (variable_list . (identifier) @local)
    (expression_list . [(identifier) (dot_index_expression)] @value)))
(chunk
  (variable_declaration
    (assignment_statement (variable_list . (identifier) @name .) (expression_list . (_) @value)))
  @definition.variable)
(chunk
  (assignment_statement (variable_list . (identifier) @name .) (expression_list . (_) @value))
  @definition.variable)
(chunk
  (assignment_statement
    (variable_list . (dot_index_expression table: (identifier) @owner field: (_) @name) .)
    (expression_list . (_) @value)) @definition.variable)
(field name: (identifier) @member value: (_) @value)

[(block) (for_statement)] @scope
(function_definition) @scope.closure
(table_constructor) @scope.object
(parameters (identifier) @local)
(variable_declaration
  (assignment_statement (variable_list . (identifier) @local) (expression_list . (_) @value)))
(variable_declaration [(variable_list (identifier) @local) (_ (variable_list (identifier) @local))])
(for_generic_clause (variable_list (identifier) @local))
(for_numeric_clause name: (_) @local)
(assignment_statement (variable_list . (identifier) @assign) (expression_list . (_) @value))
(assignment_statement
  (variable_list . (dot_index_expression table: (_) @object field: (_) @field))
  (expression_list . (_) @value))

(function_call name: (_) @call arguments: (_) @arguments)
(arguments [(identifier) (dot_index_expression)] @reference)
(expression_list [(identifier) (dot_index_expression)] @reference)
(binary_expression [(identifier) (dot_index_expression)] @reference)
(field value: [(identifier) (dot_index_expression)] @reference)
