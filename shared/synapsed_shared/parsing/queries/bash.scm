(comment) @comment
; Of `source "$DIR/lib.sh"`, the end is all that can be known.
(command
  name: (command_name) @_source
  .
  argument: [
    (word) @import.module
    (raw_string) @import.module
    (string (string_content) @import.module .)
    (concatenation (word) @import.module .)
  ] @import.star
  (#any-of? @_source "source" "."))

(function_definition name: (word) @name) @definition.function
; Variables and functions may share names, so only upper-case variables are followed.
(program
  [
    (variable_assignment name: (variable_name) @name) @definition.constant
    (declaration_command (variable_assignment name: (variable_name) @name) @definition.constant)
  ]
  (#match? @name "^[A-Z][A-Z0-9_]+$"))
(declaration_command "local" (variable_assignment name: (variable_name) @local) (#match? @local "^[A-Z]"))

(command name: (command_name (word) @call))
(command
  name: (command_name) @_trap
  .
  argument: (word) @reference
  (#eq? @_trap "trap"))
(simple_expansion (variable_name) @reference (#match? @reference "^[A-Z]"))
(expansion (variable_name) @reference (#match? @reference "^[A-Z]"))
