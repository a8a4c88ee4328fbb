(comment) @comment
(attribute_list) @prefix
(namespace_definition name: (_) @package)

(class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(trait_declaration name: (_) @name) @definition.trait
(enum_declaration name: (_) @name) @definition.enum
(function_definition name: (_) @name return_type: (_)? @type) @definition.function
(method_declaration name: (_) @name return_type: (_)? @type) @definition.method
(const_declaration (const_element . (name) @name)) @definition.constant
