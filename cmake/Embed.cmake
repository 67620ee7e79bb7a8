# Writes a C++ file that holds the text of FILES. onepass_embed() runs this script at build time.

set(source "#include \"reductions/base/embedded.hpp\"\nnamespace onepass::detail {\n")
string(APPEND source "const std::vector<EmbeddedFile>& ${FUNCTION}() {\n")
string(APPEND source "  static const std::vector<EmbeddedFile> files{\n")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(APPEND source "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}  };\n  return files;\n}\n}\n")
