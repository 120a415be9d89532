# The most accurate pipeline that needs no network. Its values are the defaults: see `writer-features config`.
