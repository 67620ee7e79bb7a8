# Writes a C++ file that holds the name and the text of each of FILES. onepass_embed() runs this
# script at build time.

set(source "#include <utility>\n#include <vector>\nnamespace onepass::detail {\n")
set(type "std::vector<std::pair<const char*, const char*>>")
string(APPEND source "const ${type}& ${FUNCTION}() {\n")
string(APPEND source "  static const ${type} files{\n")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(APPEND source "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}  };\n  return files;\n}\n}\n")
