set(outputs)
function(tablegen tool source output)
  add_custom_command(OUTPUT ${GENERATED}/${output} DEPENDS ${source} Constraints.td
    COMMAND ${LLVM_BIN}/${tool} -I${ADLIR_LLVM_ROOT}/include -I${CMAKE_CURRENT_SOURCE_DIR} ${ARGN}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${GENERATED}/${output})
  set(outputs ${outputs} ${GENERATED}/${output} PARENT_SCOPE)
endfunction()

foreach(dialect Ad Offload)
  string(TOLOWER ${dialect} name)
  tablegen(mlir-tblgen ${dialect}.td ${dialect}Dialect.h.inc -gen-dialect-decls -dialect=${name})
  tablegen(mlir-tblgen ${dialect}.td ${dialect}Dialect.cpp.inc -gen-dialect-defs -dialect=${name})
  tablegen(mlir-tblgen ${dialect}.td ${dialect}Ops.h.inc -gen-op-decls)
  tablegen(mlir-tblgen ${dialect}.td ${dialect}Ops.cpp.inc -gen-op-defs)
  tablegen(mlir-tblgen ${dialect}.td ${name}-dialect.md -gen-dialect-doc -dialect=${name})
endforeach()
tablegen(mlir-tblgen Ad.td AdTypes.h.inc -gen-typedef-decls)
tablegen(mlir-tblgen Ad.td AdTypes.cpp.inc -gen-typedef-defs)
tablegen(llvm-tblgen Rules.td rules.json --dump-json)
tablegen(llvm-tblgen Effects.td effects.json --dump-json)
tablegen(llvm-tblgen Marks.td marks.json --dump-json)

function(from_tables what output)
  set(script ${PROJECT_SOURCE_DIR}/python/tables.py)
  set(records ${GENERATED}/rules.json ${GENERATED}/effects.json ${GENERATED}/marks.json)
  add_custom_command(OUTPUT ${GENERATED}/${output} DEPENDS ${script} ${records}
    COMMAND Python3::Interpreter ${script} ${what} ${records} -o ${GENERATED}/${output})
  set(outputs ${outputs} ${GENERATED}/${output} PARENT_SCOPE)
endfunction()

from_tables(rules-c rules.inc)
from_tables(effects-c effects.inc)
from_tables(rules-test rules-test.inc)
from_tables(rules-md rules.md)
from_tables(marks-h marks.h)
from_tables(marks-md attributes.md)
add_custom_target(tables DEPENDS ${outputs})

# A test fails when the copies in docs/ are out of date.
add_custom_target(docs DEPENDS tables
  COMMAND ${CMAKE_COMMAND} -E copy ad-dialect.md offload-dialect.md rules.md attributes.md
          ${PROJECT_SOURCE_DIR}/docs
  WORKING_DIRECTORY ${GENERATED})
