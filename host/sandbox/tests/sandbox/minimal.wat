;; The smallest component that links. It compiles at once, and each export spins.
(component
  (core module $code
    (memory (export "memory") 1)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024))
    (func (export "spin") (param i32 i32 i32 i32) (result i32) (loop (br 0)) unreachable))
  (core instance $core (instantiate $code))
  (alias core export $core "memory" (core memory $memory))
  (alias core export $core "realloc" (core func $realloc))
  (alias core export $core "spin" (core func $spin))
  (type $error (record (field "code" string) (field "message" string)))
  (type $outcome (record (field "reference" (option string)) (field "attributes" string)))
  (func $create (param "type-name" string) (param "properties" string)
    (result (result $outcome (error $error)))
    (canon lift (core func $spin) (memory $memory) (realloc $realloc)))
  (func $delete (param "type-name" string) (param "properties" string)
    (result (result (error $error)))
    (canon lift (core func $spin) (memory $memory) (realloc $realloc)))
  (instance $lifecycle
    (export "error" (type $error))
    (export "outcome" (type $outcome))
    (export "create" (func $create))
    (export "delete" (func $delete)))
  (export "cresset:plugin/lifecycle@1.0.0" (instance $lifecycle)))
