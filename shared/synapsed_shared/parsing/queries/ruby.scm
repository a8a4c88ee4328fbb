(comment) @comment
(call
  !receiver
  method: (identifier) @_require
  arguments: (argument_list . (string . (string_content) @import.module .))
  (#any-of? @_require "require" "require_relative" "load"))
(call
  method: (identifier) @_autoload
  arguments: (argument_list (simple_symbol) . (string . (string_content) @import.module .))
  (#eq? @_autoload "autoload"))

(class name: [(constant) @name (scope_resolution name: (_) @name)]) @definition.class
(module name: [(constant) @name (scope_resolution name: (_) @name)]) @definition.module
(method name: (_) @name) @definition.function
(singleton_method name: (_) @name) @definition.function
(assignment left: (constant) @name right: (_) @value) @definition.constant
(superclass (_) @base)
(body_statement
  (call
    !receiver
    method: (identifier) @_mixin
    arguments: (argument_list [(constant) (scope_resolution)] @base)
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

(call receiver: (_) @call method: (identifier) @_new (#eq? @_new "new"))
(call receiver: (_) @receiver method: (identifier) @call (#not-eq? @call "new"))
(call !receiver method: (identifier) @call)
[(constant) (scope_resolution)] @reference
