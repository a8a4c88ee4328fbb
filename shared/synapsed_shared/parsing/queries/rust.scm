[(line_comment) (block_comment)] @comment
(attribute_item) @prefix

(mod_item name: (_) @import.module @import.last !body)
(use_declaration argument: [(identifier) (scoped_identifier)] @import.path)
(use_list [(identifier) (scoped_identifier) (self)] @import.path)
(use_as_clause path: (_) @import.path alias: (_) @import.alias)
(use_wildcard) @import.path @import.star

(function_item name: (_) @name return_type: (_)? @type) @definition.function
(function_signature_item name: (_) @name return_type: (_)? @type) @definition.function
(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(trait_item name: (_) @name) @definition.trait
(type_item name: (_) @name type: (_) @type) @definition.type
(mod_item name: (_) @name body: (_)) @definition.module @closed
(macro_definition name: (_) @name . _ @body) @definition.macro
(const_item name: (_) @name type: (_) @type) @definition.constant
(static_item name: (_) @name type: (_) @type) @definition.constant
(impl_item type: (_) @owner) @scope.extension
(impl_item trait: (_) @base)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))
(field_declaration name: (_) @member type: (_) @type)
(struct_item body: (ordered_field_declaration_list . type: (_) @type @member.0))
(struct_item body: (ordered_field_declaration_list . (visibility_modifier) . (_) @type @member.0))
(function_item return_type: (tuple_type . (_) @type @return.first))
(function_item return_type: (tuple_type . (_) . (_) @type @return.second))
(enum_variant name: (_) @member)

[(block) (match_arm) (for_expression) (if_expression) (while_expression)] @scope
(if_expression condition: [(let_condition) (let_chain)] alternative: (_) @scope.outer)
(closure_expression) @scope.closure
(type_parameter name: (_) @local bounds: (_)? @type)
(parameter pattern: (identifier) @local type: (_) @type)
(call_expression
  function: (_) @callee.0
  arguments: (arguments . (closure_expression parameters: (closure_parameters . (identifier) @local))))
(closure_parameters (identifier) @local)
(let_declaration pattern: (identifier) @local type: (_)? @type value: (_)? @value)
(let_declaration
  pattern: (tuple_struct_pattern type: (_) @_variant . (identifier) @local .)
  value: (_) @unwrap
  (#any-of? @_variant "Some" "Ok"))
(let_condition
  pattern: (tuple_struct_pattern type: (_) @_variant . (identifier) @local .)
  value: (_) @unwrap
  (#any-of? @_variant "Some" "Ok"))
(let_declaration
  pattern: (tuple_pattern . [(identifier) @local (mut_pattern (identifier) @local)])
  value: (call_expression function: (_) @callee.first))
(let_declaration
  pattern: (tuple_pattern . (_) . [(identifier) @local (mut_pattern (identifier) @local)])
  value: (call_expression function: (_) @callee.second))
(for_expression pattern: (identifier) @local value: (_) @each)
(tuple_struct_pattern type: (_) (identifier) @local)
(tuple_pattern (identifier) @local)
(slice_pattern (identifier) @local)
(captured_pattern . (identifier) @local)
(ref_pattern (identifier) @local)
(mut_pattern (identifier) @local)
(reference_pattern (identifier) @local)
(field_pattern [name: (shorthand_field_identifier) pattern: (identifier)] @local)
((match_pattern . (identifier) @local) (#match? @local "^[a-z_]"))

(call_expression function: (_) @call arguments: (_) @arguments)
(macro_invocation macro: (_) @call)
(token_tree (identifier) @call . (token_tree . "(") @whole)
[(type_identifier) (scoped_type_identifier)] @reference
(arguments [(identifier) (scoped_identifier)] @reference)
(binary_expression [(identifier) (scoped_identifier)] @reference)
(unary_expression [(identifier) (scoped_identifier)] @reference)
(reference_expression [(identifier) (scoped_identifier)] @reference)
(range_expression [(identifier) (scoped_identifier)] @reference)
(array_expression [(identifier) (scoped_identifier)] @reference)
(index_expression [(identifier) (scoped_identifier)] @reference)
(return_expression [(identifier) (scoped_identifier)] @reference)
(block [(identifier) (scoped_identifier)] @reference)
(match_pattern [(identifier) (scoped_identifier)] @reference)
(match_arm value: [(identifier) (scoped_identifier)] @reference)
(field_initializer value: [(identifier) (scoped_identifier)] @reference)
(let_declaration value: [(identifier) (scoped_identifier)] @reference)
(const_item value: [(identifier) (scoped_identifier)] @reference)
(type_cast_expression value: [(identifier) (scoped_identifier)] @reference)
(assignment_expression right: [(identifier) (scoped_identifier)] @reference)
