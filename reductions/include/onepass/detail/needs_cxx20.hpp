#pragma once
// Stops an older standard with one message. After #error a compiler goes on, and reports every use
// of onepass in the host's own code too. A file that it cannot find ends the compilation.

#if __cplusplus <= 201703L
#include <[onepass needs C++20 (-std=c++20). From older C++, use its C interface, onepass.h]>
#endif
