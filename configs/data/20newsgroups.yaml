# 20 Newsgroups by date, without headers, footers or quotes, in six groups.
defaults: [_named, _self_]
name: 20newsgroups
family: topic
source: newsgroups
hub: SetFit/20_newsgroups
revision: "f1b91292074e7cfb69be58b642d583ec262f30ed"
label_column: label_text
clean: auto
groups:
  comp: [comp.graphics, comp.os.ms-windows.misc, comp.sys.ibm.pc.hardware, comp.sys.mac.hardware, comp.windows.x]
  misc: [misc.forsale]
  pol: [talk.politics.guns, talk.politics.mideast, talk.politics.misc]
  rec: [rec.autos, rec.motorcycles, rec.sport.baseball, rec.sport.hockey]
  rel: [alt.atheism, soc.religion.christian, talk.religion.misc]
  sci: [sci.crypt, sci.electronics, sci.med, sci.space]
classes: [comp, misc, pol, rec, rel, sci]
paper_settings:
  date_paper: {masks: 25, mask_ratio: 0.25}
