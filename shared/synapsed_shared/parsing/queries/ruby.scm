(comment) @comment
(call
  !receiver
  method: (identifier) @_require
  arguments: (argument_list . (string . (string_content) @import.module .))
  (#any-of? @_require "require" "load"))
(call
  method: (identifier) @_require
  arguments: (argument_list . (string . (string_content) @import.module @import.relative .))
  (#eq? @_require "require_relative"))
(call
  method: (identifier) @_autoload
  arguments: (argument_list (simple_symbol) . (string . (string_content) @import.module .))
  (#eq? @_autoload "autoload"))

(class name: (_) @name) @definition.class @reopens
(module name: (_) @name) @definition.module @reopens @mixin
(method name: (_) @name) @definition.function
(singleton_method name: (_) @name) @definition.function
(assignment left: (constant) @name right: (_) @value) @definition.constant
(call
  method: (identifier) @_attribute
  arguments: (argument_list . (simple_symbol) @name .)
  (#any-of? @_attribute "attr_reader" "attr_accessor" "define_method")) @definition.function
(call
  method: (identifier) @_attribute
  arguments: (argument_list (simple_symbol) @name @definition.function)
  (#any-of? @_attribute "attr_reader" "attr_accessor"))
(alias name: (_) @name) @definition.function
(assignment left: (instance_variable) @field right: (_) @value)
(operator_assignment left: (instance_variable) @field right: (_) @value)
(superclass (_) @base)
(body_statement
  (call
    !receiver
    method: (identifier) @_mixin
    arguments: (argument_list [(constant) (scope_resolution)] @base.first)
    (#any-of? @_mixin "include" "prepend" "extend")))

[(block) (do_block) (lambda)] @scope.closure
(method_parameters (identifier) @local)
(block_parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(destructured_parameter (identifier) @local)
(optional_parameter name: (_) @local)
(keyword_parameter name: (_) @local)
(splat_parameter name: (_) @local)
(hash_splat_parameter name: (_) @local)
(block_parameter name: (_) @local)
(exception_variable (identifier) @local)
(for pattern: (identifier) @local)
(left_assignment_list (identifier) @local)
(assignment left: (identifier) @local right: (_) @value)
(operator_assignment left: (identifier) @local)

(call method: [(identifier) (constant)] @call) @whole
; A bare name is a call wherever it is no variable.
(call receiver: (identifier) @call @whole)
(assignment right: (identifier) @call @whole)
(operator_assignment right: (identifier) @call @whole)
(method body: (identifier) @call @whole)
(pair value: (identifier) @call @whole)
(body_statement (identifier) @call @whole)
(block_body (identifier) @call @whole)
(then (identifier) @call @whole)
(else (identifier) @call @whole)
(begin (identifier) @call @whole)
(ensure (identifier) @call @whole)
(argument_list (identifier) @call @whole)
(array (identifier) @call @whole)
(binary (identifier) @call @whole)
(unary (identifier) @call @whole)
(conditional (identifier) @call @whole)
(interpolation (identifier) @call @whole)
(element_reference (identifier) @call @whole)
(parenthesized_statements (identifier) @call @whole)
(if (identifier) @call @whole)
(unless (identifier) @call @whole)
(elsif (identifier) @call @whole)
(while (identifier) @call @whole)
(case (identifier) @call @whole)
(if_modifier (identifier) @call @whole)
(unless_modifier (identifier) @call @whole)
[(constant) (scope_resolution)] @reference
