FROM cleanroom-sample/base
