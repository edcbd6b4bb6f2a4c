#include "bench/verdict/explain/explanation.h"
