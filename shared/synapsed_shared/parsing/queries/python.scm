(comment) @comment
(decorator) @prefix
((decorator [(identifier) (attribute)] @_name) @prefix.property (#match? @_name "property$|^reify$"))
((decorator [(identifier) (attribute)] @_name) @prefix.overload (#match? @_name "overload$"))
((decorator (identifier) @_name) @prefix.static (#eq? @_name "staticmethod"))
(module . (comment)* . (string) @doc)
(function_definition body: (block . (string) @doc))
(class_definition body: (block . (string) @doc))

; Definitions
(function_definition name: (identifier) @name return_type: (_)? @type) @definition.function
(class_definition name: (identifier) @name) @definition.class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @base))
(type_alias_statement
  left: (type [(identifier) @name (generic_type (identifier) @name)])
  right: (_) @type) @definition.type
(assignment left: (identifier) @name type: (_)? @type right: (_)? @value) @definition.variable
(assignment
  left: (attribute object: (identifier) @object attribute: (identifier) @field)
  type: (_)? @type
  right: (_)? @value)
(return_statement (_) @return)
; Calling a generator gives something other than what it returns.
(yield) @return

; Locals
; What a script does when it is run is no part of the module that others import.
(if_statement
  condition: (comparison_operator . (identifier) @_name)
  consequence: (block) @scope
  (#eq? @_name "__name__"))
(default_parameter value: [(call) (identifier) (attribute)] @scope.outer)
(typed_default_parameter value: [(call) (identifier) (attribute)] @scope.outer)
(list_comprehension body: (_) . (for_in_clause right: (_) @scope.outer))
(set_comprehension body: (_) . (for_in_clause right: (_) @scope.outer))
(dictionary_comprehension body: (_) . (for_in_clause right: (_) @scope.outer))
(generator_expression body: (_) . (for_in_clause right: (_) @scope.outer))
(lambda) @scope.closure @nested
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)]
  @scope @nested
(parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(default_parameter name: (identifier) @local)
(typed_parameter (identifier) @local type: (_) @type)
(typed_default_parameter name: (identifier) @local type: (_) @type)
(list_splat_pattern (identifier) @local)
(dictionary_splat_pattern (identifier) @local)
(pattern_list (identifier) @local)
(tuple_pattern (identifier) @local)
(list_pattern (identifier) @local)
(for_statement left: (identifier) @local right: (_) @each)
(for_in_clause left: (identifier) @local right: (_) @each)
(named_expression name: (identifier) @local value: (_) @value) @hoisted
(with_item (as_pattern . (_) @enter alias: (as_pattern_target (identifier) @local)))
(except_clause (as_pattern . (_) @type alias: (as_pattern_target (identifier) @local)))
(as_pattern_target (tuple (identifier) @local))
(case_pattern (dotted_name . (identifier) @local .))
(keyword_pattern (dotted_name . (identifier) @local .))
(splat_pattern (identifier) @local)
(as_pattern (case_pattern) (identifier) @local)
(augmented_assignment left: (identifier) @assign.update)
(global_statement (identifier) @assign.outer)
(nonlocal_statement (identifier) @assign.outer)

; Imports
(import_statement name: (dotted_name) @import.module @import.first)
(import_statement name: (aliased_import name: (_) @import.module alias: (_) @import.alias))
(import_from_statement module_name: (_) @import.module name: (dotted_name) @import.name)
(import_from_statement
  module_name: (_) @import.module
  name: (aliased_import name: (_) @import.name alias: (_) @import.alias))
(import_from_statement module_name: (_) @import.module (wildcard_import) @import.star)
(assignment
  left: (identifier) @_all
  right: [(list (string (string_content) @export)) (tuple (string (string_content) @export))]
  (#eq? @_all "__all__"))

; Uses
(call function: [(identifier) (attribute)] @call)
; The grammar reads `[*f()]` as a call of `*f`.
(call function: (list_splat (identifier) @call))
(decorator [(identifier) (attribute)] @call)
(argument_list [(identifier) (attribute)] @reference)
(keyword_argument value: [(identifier) (attribute)] @reference)
(assignment right: [(identifier) (attribute)] @reference)
(augmented_assignment right: [(identifier) (attribute)] @reference)
(default_parameter value: [(identifier) (attribute)] @reference)
(typed_default_parameter value: [(identifier) (attribute)] @reference)
(for_statement right: [(identifier) (attribute)] @reference)
(for_in_clause right: [(identifier) (attribute)] @reference)
(if_statement condition: [(identifier) (attribute)] @reference)
(elif_clause condition: [(identifier) (attribute)] @reference)
(while_statement condition: [(identifier) (attribute)] @reference)
(except_clause [(identifier) (attribute)] @reference)
(as_pattern [(identifier) (attribute)] @reference)
(with_item [(identifier) (attribute)] @reference)
(return_statement [(identifier) (attribute)] @reference)
(raise_statement [(identifier) (attribute)] @reference)
(yield [(identifier) (attribute)] @reference)
(comparison_operator [(identifier) (attribute)] @reference)
(binary_operator [(identifier) (attribute)] @reference)
(boolean_operator [(identifier) (attribute)] @reference)
(unary_operator [(identifier) (attribute)] @reference)
(not_operator [(identifier) (attribute)] @reference)
(conditional_expression [(identifier) (attribute)] @reference)
(subscript [(identifier) (attribute)] @reference)
(slice [(identifier) (attribute)] @reference)
(interpolation [(identifier) (attribute)] @reference)
(expression_list [(identifier) (attribute)] @reference)
(list [(identifier) (attribute)] @reference)
(tuple [(identifier) (attribute)] @reference)
(set [(identifier) (attribute)] @reference)
(pair [(identifier) (attribute)] @reference)
(list_splat [(identifier) (attribute)] @reference)
(dictionary_splat [(identifier) (attribute)] @reference)
(type [(identifier) (attribute)] @reference)
(generic_type (identifier) @reference)
