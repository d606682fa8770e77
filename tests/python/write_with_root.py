"""Makes written_by_root.root, with a Python that has ROOT 6.36 or later. Entry i has i in every branch."""

import os
from pathlib import Path

import ROOT

os.chdir(Path(__file__).parent)
ROOT.gInterpreter.ProcessLine("""{
  TFile file("written_by_root.root", "recreate");
  double real, three[3];
  Double32_t packed;
  UChar_t small;
  bool is_odd;
  char word[8];
  struct { float a; int b; } leaves;
  std::vector<float> jagged;
  TTree tree("tree", "");
  tree.Branch("real", &real);
  tree.Branch("packed", &packed, "packed/d[0,128,14]");
  tree.Branch("small", &small);
  tree.Branch("is_odd", &is_odd);
  tree.Branch("word", word, "word/C");
  tree.Branch("leaves", &leaves, "a/F:b/I");
  tree.Branch("three", three, "three[3]/D");
  tree.Branch("jagged", &jagged);
  tree.SetAutoFlush(40);
  TNtuple tuple("tuple", "", "u:v");
  for (int i = 0; i < 100; ++i) {
    real = packed = small = leaves.a = leaves.b = three[0] = three[1] = three[2] = i;
    is_odd = i % 2;
    strcpy(word, is_odd ? "odd" : "even");
    jagged.assign(i % 3, i);
    tree.Fill();
    tuple.Fill(i, i);
  }
  file.Write();
}""")
options = ROOT.RDF.RSnapshotOptions()
options.fMode = "update"
options.fOutputFormat = ROOT.RDF.ESnapshotOutputFormat.kRNTuple
frame = (
    ROOT.RDataFrame(100)
    .Define("real", "double(rdfentry_)")
    .Define("jagged", "ROOT::RVecF(rdfentry_ % 3, real)")
)
frame.Snapshot("fields", "written_by_root.root", ["real", "jagged"], options)
